// A product of dequantized bytes runs on the bytes. Each QuantizeLinear after it still rounds and
// saturates, so the result differs only where a number is all but halfway between two steps.
#include "onnx/fusion/group.hpp"
#include "onnx/fusion/quantized_values.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/arithmetic.hpp"

namespace tenon::onnx {
namespace {

using detail::Rescaling;
using kernels::Quantizer;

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
      : is_gemm_(is_operator(product, "Gemm")) {
    const NodePlan node = replanning(uses, *product.node);
    if (is_operator(product, "Conv")) geometry_.emplace(node);
    if (!is_gemm_) return;
    transposes_left_ = node.integer("transA", 0) != 0;
    transposes_right_ = node.integer("transB", 0) != 0;
    alpha_ = node.real("alpha", 1);
    beta_ = node.real("beta", 1);
  }

  /// Whether the kernel takes a right factor of that shape, with its scales along that axis.
  bool takes(const Sizes& right, std::optional<std::int64_t> axis) const {
    const std::int64_t rank = std::ssize(right);
    if (rank < 2) return false;
    const Size depth = geometry_ ? product({right.begin() + 1, right.end()})
                                 : right[transposes_right_ ? rank - 1 : rank - 2];
    const std::int64_t columns = geometry_ || transposes_right_ ? 0 : rank - 1;
    return depth.is_number() && depth.number() <= most_depth && axis.value_or(columns) == columns;
  }

  NodeFacts::Packing packing() const {
    return geometry_ ? filter_packing(right_inputs.values, *geometry_)
                     : matrix_packing(right_inputs.values, transposes_right_);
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
      left = left.transposed_if(transposes_left_);
      right = right.transposed_if(transposes_right_);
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
  bool is_gemm_;
  bool transposes_left_ = false;
  bool transposes_right_ = false;
  float alpha_ = 1;
  float beta_ = 1;
};

/// Follows the product's result from each node to the only one that reads it.
class Follower {
 public:
  Follower(const UseDefIndex& uses, const DequantizedValues& values, PlannedNode& product)
      : parts{&product}, uses_(uses), values_(values) {
    const std::optional<Quantizer> first = take_quantizer();
    std::size_t kept = first ? parts.size() : 1;
    if (first) requantization = {*first};
    if (first && take_dequantizer(*first)) {
      const Conversion* term = take_sum();
      requantization->second = take_quantizer();
      if (requantization->second) kept = parts.size();
      if (requantization->second && term != nullptr) {
        requantization->residual = term->quantizer;
        residual = term->input;
      }
    }
    parts.resize(kept);
  }

  Parts parts;
  std::optional<kernels::Requantization> requantization;
  ValueId residual = omitted;

 private:
  ValueId result() const { return output_of(*parts.back()); }

  /// Null unless it is of that operator, and has the result as its first input or as a term.
  PlannedNode* next(std::string_view op_type) const {
    PlannedNode* node = uses_.consumer(result());
    const bool suits = node != nullptr && is_operator(*node, op_type);
    return suits && (op_type == "Add" || input_of(*node, 0) == result()) ? node : nullptr;
  }

  std::optional<Quantizer> take_conversion(std::string_view op_type) {
    PlannedNode* node = next(op_type);
    const std::optional<Conversion> conversion = conversion_of(uses_, node, op_type);
    if (!conversion) return std::nullopt;
    parts.push_back(node);
    return conversion->quantizer;
  }

  /// With a Relu or Clip before it.
  std::optional<Quantizer> take_quantizer() {
    std::optional<kernels::ClampBounds> bounds = kernels::ClampBounds();
    if (PlannedNode* relu = next("Relu")) {
      bounds->low = 0;
      parts.push_back(relu);
    } else if (PlannedNode* clip = next("Clip")) {
      bounds = bounds_of(uses_, *clip);
      parts.push_back(clip);
    }
    std::optional<Quantizer> quantizer = take_conversion("QuantizeLinear");
    if (!quantizer || !bounds) return std::nullopt;
    quantizer->bounds = *bounds;
    return quantizer;
  }

  bool take_dequantizer(const Quantizer& first) {
    const std::optional<Quantizer> inverse = take_conversion("DequantizeLinear");
    return inverse && inverse->is_like(first);
  }

  /// Gives the other term, if that is dequantized too.
  const Conversion* take_sum() {
    PlannedNode* sum = next("Add");
    const Conversion* term =
        sum != nullptr ? values_.source(other_input(*sum, result()), *sum) : nullptr;
    if (term == nullptr || !term->quantizer) return nullptr;
    parts.push_back(sum);
    return term;
  }

  const UseDefIndex& uses_;
  const DequantizedValues& values_;
};

/// The kernel for a result that stays in f32, to which an epilogue can be joined.
void give_real_kernel(Fusion& fusion, const QuantizedProduct& product) {
  fusion.kernel = single([product](const Inputs& inputs) { return product(inputs, {}); });
  fusion.facts.product = [product](const Inputs& inputs, detail::Epilogue epilogue) {
    return product(inputs, {.epilogue = std::move(epilogue)});
  };
}

}  // namespace

std::optional<Fusion> match_quantized_product(const UseDefIndex& uses,
                                              const DequantizedValues& values,
                                              PlannedNode& product) {
  if (!is_operator(product, "Conv") && !is_operator(product, "MatMul") &&
      !is_operator(product, "Gemm"))
    return std::nullopt;
  const Conversion* left = values.source(input_of(product, 0), product);
  const Conversion* right = values.source(input_of(product, 1), product);
  if (left == nullptr || right == nullptr || left->axis) return std::nullopt;
  const QuantizedProduct kernel(uses, product);
  const std::optional<Sizes>& sizes = uses.type(right->input).shape;
  if (!sizes || !kernel.takes(*sizes, right->axis)) return std::nullopt;

  const Follower follower(uses, values, product);
  Fusion fusion{.op_type = joined_type(follower.parts),
                .parts = follower.parts,
                .inputs = {left->input, right->input, input_of(product, 2), left->zero_point,
                           left->scale, right->zero_point, right->scale, follower.residual},
                .kernel = {},
                .attributes = product.node->attributes};
  fusion.op_type.insert(product.node->op_type.size(), "Integer");
  fusion.facts.packings = {kernel.packing()};
  if (!follower.requantization) {
    give_real_kernel(fusion, kernel);
    return fusion;
  }
  fusion.kernel = single([kernel, requantization = follower.requantization](const Inputs& inputs) {
    return kernel(inputs,
                  {.requantization = requantization, .residual = inputs.optional(residual_input)});
  });
  return fusion;
}

}  // namespace tenon::onnx
