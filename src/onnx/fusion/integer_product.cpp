// The nodes that dynamic quantization puts after a product of integers.
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {
namespace {

constexpr Symbol sum_scale{"scale"};

// The inputs of the fused node.
constexpr FactorInputs integer_left{0, 2};
constexpr FactorInputs integer_right{1, 3};
constexpr std::size_t scale_input = 4;
constexpr std::size_t integer_bias = 5;

Fusion build_integer_product(const Match& match) {
  const PlannedNode& product = *match.parts[0];
  std::optional<Geometry> geometry;
  if (is_operator(product, "ConvInteger"))
    geometry.emplace(NodePlan(*product.node, match.uses.types()));
  const auto kernel = [geometry](const Inputs& inputs, detail::Epilogue epilogue) {
    const detail::Rescaling rescaling{.scale = inputs[scale_input],
                                      .shift = inputs.optional(integer_bias),
                                      .epilogue = std::move(epilogue)};
    const Factor left = Factor::of(inputs, integer_left);
    const Factor right = Factor::of(inputs, integer_right);
    return geometry ? convolve_factors(*geometry, left, right, rescaling)
                    : multiply_factors(left, right, rescaling);
  };
  std::vector<ValueId> inputs = product.node->inputs;
  inputs.resize(scale_input, omitted);
  inputs.insert(inputs.end(), {match[sum_scale], match[roles::bias]});
  return product_fusion(joined_type(match.parts), inputs, kernel, {geometry.has_value()},
                        product.facts.packings);
}

}  // namespace

FusionRule integer_product_rule() {
  const Patterns factors{roles::input, roles::weights};
  const Pattern scaled =
      op("Cast", {op("MatMulInteger", factors) | op("ConvInteger", factors)}) * sum_scale;
  return {(constant(roles::bias) + scaled) | scaled, build_integer_product, only_f32, true};
}

}  // namespace tenon::onnx
