// The nodes that dynamic quantization puts after a product of integers.
#include "onnx/fusion/group.hpp"
#include "onnx/fusion/quantized_values.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {
namespace {

constexpr FactorInputs left{0, 2};
constexpr FactorInputs right{1, 3};
constexpr std::size_t scale = 4;
constexpr std::size_t shift = 5;

}  // namespace

std::optional<Fusion> match_integer_product(const UseDefIndex& uses, PlannedNode& product) {
  const bool convolves = is_operator(product, "ConvInteger");
  if (!convolves && !is_operator(product, "MatMulInteger")) return std::nullopt;
  Parts parts{&product};
  const auto next = [&](std::string_view op_type) {
    PlannedNode* node = uses.consumer(output_of(*parts.back()));
    const bool suits = node != nullptr && is_operator(*node, op_type) &&
                       uses.type(output_of(*node)).dtype == DType::F32;
    return suits ? node : nullptr;
  };
  std::vector<ValueId> inputs = product.node->inputs;
  inputs.resize(shift + 1, omitted);
  for (const std::string_view op_type : {"Cast", "Mul"}) {
    PlannedNode* node = next(op_type);
    if (node == nullptr) return std::nullopt;
    inputs[scale] = other_input(*node, output_of(*parts.back()));
    parts.push_back(node);
  }
  if (PlannedNode* sum = next("Add")) {
    const ValueId term = other_input(*sum, output_of(*parts.back()));
    if (uses.is_constant(term)) {
      inputs[shift] = term;
      parts.push_back(sum);
    }
  }
  std::optional<Geometry> geometry;
  if (convolves) geometry.emplace(replanning(uses, *product.node));
  const ProductKernel kernel = [geometry](const Inputs& given, detail::Epilogue epilogue) {
    const detail::Rescaling rescaling{
        .scale = given[scale], .shift = given.optional(shift), .epilogue = std::move(epilogue)};
    const Factor one = Factor::of(given, left);
    const Factor other = Factor::of(given, right);
    return geometry ? convolve_factors(*geometry, one, other, rescaling)
                    : multiply_factors(one, other, rescaling);
  };
  Fusion fusion{joined_type(parts), parts, inputs,
                single([kernel](const Inputs& given) { return kernel(given, {}); })};
  fusion.facts.packings = product.facts.packings;
  fusion.facts.product = kernel;
  return fusion;
}

}  // namespace tenon::onnx
