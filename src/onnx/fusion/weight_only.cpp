// MatMul, Gemm and Gather read the codes of a constant that is dequantized for them, so that it is
// never expanded.
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/math/matmul_shape.hpp"
#include "onnx/operators/quantized/quantization.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/quantize/quantized.hpp"

namespace tenon::onnx {
namespace {

using detail::QuantizedView;

constexpr Symbol expanded{"expanded"};
constexpr Symbol transposed{"transposed"};

/// Of the node that takes the consumer's place. The first is the left operand, or the indices.
enum Input : std::uint8_t { First, Codes, Scale, ZeroPoint, Addend };

/// How a consumer sees the codes.
struct Reading {
  Granularity granularity;
  bool is_transposed = false;

  QuantizedView view(const Tensor& codes, const Tensor& scale,
                     const std::optional<Tensor>& zero_point) const {
    const auto plain = QuantizedView::of({codes, granularity.of(codes.rank(), scale, zero_point)});
    return is_transposed ? plain.transposed() : plain;
  }
  QuantizedView view(const Inputs& inputs) const {
    return view(inputs[Codes], inputs[Scale], inputs.optional(ZeroPoint));
  }
};

struct Product {
  Reading reading;
  bool needs_matrix;
  bool transposes_left;

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    const Tensor left = left_operand(inputs[First], transposes_left);
    if (needs_matrix && left.rank() != 2)
      detail::reject("its left operand must be a matrix, not {}", left.shape());
    const auto multiply = [&](const auto& right, const Shape& shape) {
      if (inputs.has(Addend) && left.rank() != 0) {
        Shape result = left.shape();
        result.back() = shape[1];
        detail::check_broadcasts_to("matmul", "the addend", inputs[Addend], result);
        epilogue.terms.insert(epilogue.terms.begin(), inputs[Addend]);
      }
      return detail::quantized_linear(left, right, std::move(epilogue));
    };
    if (inputs.has(Codes)) {
      const QuantizedView view = reading.view(inputs);
      return multiply(view, view.layout.codes.shape);
    }
    const detail::Weights packed = inputs.weights(Codes);
    return multiply(packed, packed.shape);
  }
};

Granularity granularity_of(const Match& match) {
  return {attribute_of<std::int64_t>(match.node(expanded), "axis").value_or(1),
          attribute_of<std::int64_t>(match.node(expanded), "block_size").value_or(0)};
}

/// Names the fusion, and gives it the inputs of the DequantizeLinear after its first.
Fusion reading_codes(const Match& match, Fusion fusion) {
  const PlannedNode& source = match.node(expanded);
  fusion.source = source.node;
  fusion.op_type = source.node->op_type + "+" + match.root.node->op_type;
  fusion.inputs.insert(fusion.inputs.begin() + Codes,
                       {input_of(source, 0), input_of(source, 1), input_of(source, 2)});
  return fusion;
}

std::optional<Fusion> build_product(const Match& match) {
  for (const std::string_view factor : {"alpha", "beta"}) {
    if (attribute_of<float>(match.root, factor).value_or(1) != 1) return std::nullopt;
  }
  if (match.uses.rank(match[roles::weights]) != 2) return std::nullopt;
  ProductForm form = match.root.facts.product_form;
  form.transposes_right = form.transposes_right != match.has(transposed);
  const Reading reading{granularity_of(match), form.transposes_right};
  const auto pack = [reading](std::span<const std::optional<Tensor>> parts) {
    return detail::pack_codes(reading.view(parts[0].value(), parts[1].value(), parts[2]), false);
  };
  const bool needs_matrix =
      is_operator(match.root, "Gemm") && match.root.node->opset < first_batched_gemm_opset;
  const Product kernel{reading, needs_matrix, form.transposes_left};
  return reading_codes(match, product_fusion({}, {match[roles::input], match[roles::bias]}, kernel,
                                             form, {{Codes, {}, pack, {Scale, ZeroPoint}}}));
}

std::optional<Fusion> build_gather(const Match& match) {
  const std::int64_t rank = match.uses.rank(match[roles::weights]).value();
  std::int64_t axis = attribute_of<std::int64_t>(match.root, "axis").value_or(0);
  if (axis < 0) axis += rank;
  // Slices of one element are picked faster from the expanded table.
  if (axis < 0 || axis >= rank - 1) return std::nullopt;
  const kernels::Picking picking{.axis = static_cast<std::size_t>(axis)};
  const DType dtype = match.uses.type(output_of(match.root)).dtype;
  const auto gather = [=, reading = Reading{granularity_of(match)}](const Inputs& inputs) {
    return detail::dequantize_slices(reading.view(inputs), inputs[First], picking, dtype);
  };
  Fusion fusion{{}, {input_of(match.root, 1)}, single(gather)};
  fusion.facts.unaligned_input = Scale;
  return reading_codes(match, std::move(fusion));
}

/// A constant that is dequantized from codes of a known rank.
Pattern dequantized_weights() {
  const auto are_codes = [](const Match& match, Use use) {
    const Type& type = match.uses.type(use.value);
    return type.shape && dtypes::codes.contains(type.dtype);
  };
  const auto is_folded = [](const Match& /*match*/, const PlannedNode& node) {
    return node.is_folded;
  };
  const Patterns inputs{Pattern(roles::weights).where(are_codes), Symbol{"scale"},
                        Symbol{"zero_point"}};
  return through("DequantizeLinear", inputs).where(is_folded).as(expanded);
}

bool swaps_two_axes(const Match& /*match*/, const PlannedNode& transpose) {
  const std::vector<std::int64_t> swapped{1, 0};
  return attribute_of<std::vector<std::int64_t>>(transpose, "perm").value_or(swapped) == swapped;
}

}  // namespace

FusionRule weight_only_product_rule() {
  const Pattern matrix = dequantized_weights();
  const Pattern right =
      matrix | through("Transpose", {matrix}).where(swaps_two_axes).as(transposed);
  const Patterns inputs{roles::input, right, roles::bias};
  return {op("MatMul", inputs) | op("Gemm", inputs), build_product, computed_in_f32};
}

FusionRule weight_only_gather_rule() {
  return {op("Gather", {dequantized_weights(), Symbol{"indices"}}), build_gather, computed_in_f32};
}

}  // namespace tenon::onnx
