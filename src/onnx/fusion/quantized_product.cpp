// A product of dequantized bytes runs on the bytes. Each QuantizeLinear after it still rounds and
// saturates, so the result differs only where a number is all but halfway between two steps.
#include "onnx/fusion/conversion.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/math/matmul_shape.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/arithmetic.hpp"

namespace tenon::onnx {
namespace {

using detail::Rescaling;
using kernels::Quantizer;

constexpr Symbol left_factor{"left_factor"};
constexpr Symbol right_factor{"right_factor"};
constexpr Symbol residual{"residual"};
constexpr Symbol residual_term{"residual_term"};
constexpr Symbol first_bytes{"first_bytes"};
constexpr Symbol restored{"restored"};

/// A deeper sum could wrap in i32, where one of floats would not.
constexpr std::int64_t most_depth = std::numeric_limits<std::int32_t>::max() / (255 * 255);

// The inputs of the fused node.
constexpr FactorInputs left_inputs{0, 3, 4};
constexpr FactorInputs right_inputs{1, 5, 6};
constexpr std::size_t bias_input = 2;
constexpr std::size_t residual_input = 7;

class QuantizedProduct {
 public:
  QuantizedProduct(const UseDefIndex& uses, const PlannedNode& product)
      : form_(product.facts.product_form),
        is_gemm_(is_operator(product, "Gemm")),
        alpha_(attribute_of<float>(product, "alpha").value_or(1)),
        beta_(attribute_of<float>(product, "beta").value_or(1)) {
    if (form_.is_convolution) geometry_.emplace(NodePlan(*product.node, uses.types()));
  }

  /// Whether the kernel takes a right factor of that shape, with its scales along that axis.
  bool takes(const Sizes& right, std::optional<std::int64_t> axis) const {
    const std::int64_t rank = std::ssize(right);
    if (rank < 2) return false;
    const Size depth = geometry_ ? product({right.begin() + 1, right.end()})
                                 : right[form_.transposes_right ? rank - 1 : rank - 2];
    const std::int64_t columns = geometry_ || form_.transposes_right ? 0 : rank - 1;
    return depth.is_number() && depth.number() <= most_depth && axis.value_or(columns) == columns;
  }

  NodeFacts::Packing packing() const {
    return geometry_ ? filter_packing(right_inputs.values, *geometry_)
                     : matrix_packing(right_inputs.values, form_.transposes_right);
  }

  Tensor operator()(const Inputs& inputs, Rescaling rescaling) const {
    Factor left = Factor::of(inputs, left_inputs);
    Factor right = Factor::of(inputs, right_inputs);
    const std::optional<Tensor> bias = beta_ == 0 ? std::nullopt : inputs.optional(bias_input);
    if (geometry_) {
      if (bias) rescaling.shift = by_channel(*bias, right.values.shape);
      return convolve_factors(*geometry_, left, right, std::move(rescaling));
    }
    if (is_gemm_) {
      left = left.transposed_if(form_.transposes_left);
      right = right.transposed_if(form_.transposes_right);
      rescaling.scale = uniform(alpha_);
    }
    if (bias) {
      detail::check_broadcasts_to("matmul", "the addend", *bias,
                                  {left.values.shape[0], right.values.shape[1]});
      rescaling.shift = beta_ == 1 ? *bias : mul(*bias, beta_);
    }
    return multiply_factors(left, right, std::move(rescaling));
  }

 private:
  std::optional<Geometry> geometry_;
  ProductForm form_;
  bool is_gemm_;
  float alpha_;
  float beta_;
};

/// That of a QuantizeLinear, with the bounds of the Relu or Clip before it.
std::optional<Quantizer> clamping_quantizer(const UseDefIndex& uses, const PlannedNode& node) {
  const PlannedNode& before = *uses.producer(input_of(node, 0));
  std::optional<kernels::ClampBounds> bounds = kernels::ClampBounds();
  if (is_operator(before, "Relu")) bounds->low = 0;
  if (is_operator(before, "Clip")) bounds = bounds_of(uses, before);
  std::optional<Quantizer> quantizer = quantizer_of(uses, node);
  if (!quantizer || !bounds) return std::nullopt;
  quantizer->bounds = *bounds;
  return quantizer;
}

/// Nothing unless each conversion after the product has one constant scale.
std::optional<kernels::Requantization> requantization_of(const Match& match) {
  const std::optional<Quantizer> first = clamping_quantizer(match.uses, match.node(first_bytes));
  if (!first) return std::nullopt;
  kernels::Requantization steps{*first};
  if (!match.has(restored)) return steps;
  const std::optional<Quantizer> inverse = quantizer_of(match.uses, match.node(restored));
  steps.second = clamping_quantizer(match.uses, match.root);
  if (!inverse || !inverse->is_like(*first) || !steps.second) return std::nullopt;
  if (!match.has(residual)) return steps;
  steps.residual = quantizer_of(match.uses, match.node(residual_term));
  return steps.residual ? std::optional(steps) : std::nullopt;
}

std::optional<Fusion> build_quantized_product(const Match& match) {
  const UseDefIndex& uses = match.uses;
  const PlannedNode& product = *match.parts[0];
  const std::optional<Conversion> left = conversion_of(uses, match.node(left_factor));
  const std::optional<Conversion> right = conversion_of(uses, match.node(right_factor));
  if (!left || !right || left->axis) return std::nullopt;
  // The kernel's Gemm takes only matrices.
  if (is_operator(product, "Gemm") && product.node->opset >= first_batched_gemm_opset &&
      uses.rank(left->input) != 2)
    return std::nullopt;
  const QuantizedProduct kernel(uses, product);
  const std::optional<Sizes>& sizes = uses.type(right->input).shape;
  if (!sizes || !kernel.takes(*sizes, right->axis)) return std::nullopt;

  const std::string op_type =
      joined_type(match.parts).insert(product.node->op_type.size(), "Integer");
  const std::vector ids{left->input, right->input,      match[roles::bias], left->zero_point,
                        left->scale, right->zero_point, right->scale,       match[residual]};
  if (!match.has(first_bytes)) {
    const auto in_f32 = [kernel](const Inputs& inputs, detail::Epilogue epilogue) {
      return kernel(inputs, {.epilogue = std::move(epilogue)});
    };
    return product_fusion(op_type, ids, in_f32, product.facts.product_form, {kernel.packing()});
  }
  const std::optional<kernels::Requantization> requantization = requantization_of(match);
  if (!requantization) return std::nullopt;
  const auto in_bytes = [kernel, requantization](const Inputs& inputs) {
    return kernel(inputs,
                  {.requantization = requantization, .residual = inputs.optional(residual_input)});
  };
  Fusion fusion{op_type, ids, single(in_bytes)};
  fusion.facts.packings = {kernel.packing()};
  return fusion;
}

Pattern clamped_and_quantized(const Pattern& x) {
  return op("QuantizeLinear", {op("Relu", {x}) | op("Clip", {x}) | x});
}

}  // namespace

FusionRule quantized_product_rule() {
  const auto multiplies = [](const PlannedNode& node) {
    return is_one_of(node, {"Conv", "Gemm", "MatMul"});
  };
  const Pattern product =
      node_if(multiplies, {dequantized(roles::input, left_factor),
                           dequantized(roles::weights, right_factor), roles::bias});
  const Pattern bytes = clamped_and_quantized(product).as(first_bytes);
  const Pattern again = op("DequantizeLinear", {bytes}).as(restored);
  const Pattern twice =
      clamped_and_quantized((again + dequantized(residual, residual_term)) | again);
  return {twice | bytes | product, build_quantized_product, std::nullopt, true};
}

}  // namespace tenon::onnx
