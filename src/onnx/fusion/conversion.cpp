#include "onnx/fusion/conversion.hpp"

namespace tenon::onnx {
namespace {

/// Products and ratios of two or three such scales are normal numbers.
bool is_tame(float scale) {
  return scale > 0x1p-40F && scale < 0x1p40F;
}

/// The axis of the node's input, if a list of that shape fits it.
std::optional<std::int64_t> listed_axis(const UseDefIndex& uses, const PlannedNode& node,
                                        const Shape& list) {
  const std::optional<Shape> shape = uses.fixed_shape(input_of(node, 0));
  std::int64_t axis = attribute_of<std::int64_t>(node, "axis").value_or(1);
  if (shape && axis < 0) axis += std::ssize(*shape);
  const bool fits =
      shape && axis >= 0 && axis < std::ssize(*shape) && list == Shape{(*shape)[axis]};
  return fits ? std::optional(axis) : std::nullopt;
}

}  // namespace

std::optional<kernels::Quantizer> constant_quantizer(const UseDefIndex& uses, DType dtype,
                                                     ValueId scale, ValueId zero_point) {
  const auto number = [&](ValueId id) -> std::optional<float> {
    if (id == omitted) return 0;
    const std::optional<Tensor>& constant = uses.type(id).constant;
    if (!uses.is_constant(id) || !constant || constant->numel() != 1) return std::nullopt;
    return constant->item<float>();
  };
  const std::optional<float> unit = number(scale);
  const std::optional<float> zero = number(zero_point);
  if (!unit || !zero || !is_tame(*unit)) return std::nullopt;
  return kernels::Quantizer{dtype, *unit, static_cast<std::int32_t>(*zero)};
}

std::optional<Conversion> conversion_of(const UseDefIndex& uses, const PlannedNode& node) {
  if (!is_one_of(node, {"QuantizeLinear", "DequantizeLinear"})) return std::nullopt;
  DType bytes = uses.type(output_of(node)).dtype;
  DType real = uses.type(input_of(node, 0)).dtype;
  if (is_operator(node, "DequantizeLinear")) std::swap(bytes, real);
  Conversion found{input_of(node, 0), input_of(node, 1), input_of(node, 2), bytes, {}, {}};
  const std::optional<Shape> scales = uses.fixed_shape(found.scale);
  const std::optional<Shape> zeros =
      found.zero_point == omitted ? scales : uses.fixed_shape(found.zero_point);
  const auto has = [&](std::string_view name) {
    return attribute_of<std::int64_t>(node, name).value_or(0) != 0;
  };
  if (!kernels::is_byte(bytes) || real != DType::F32 || uses.type(found.scale).dtype != real ||
      !scales || !zeros || has("block_size") || has("precision"))
    return std::nullopt;
  if (scales->numel() == 1 && zeros->numel() == 1) {
    found.quantizer = constant_quantizer(uses, bytes, found.scale, found.zero_point);
    return found;
  }
  found.axis = listed_axis(uses, node, *scales);
  return found.axis && scales == zeros ? std::optional(found) : std::nullopt;
}

std::optional<kernels::Quantizer> quantizer_of(const UseDefIndex& uses, const PlannedNode& node) {
  const std::optional<Conversion> conversion = conversion_of(uses, node);
  return conversion ? conversion->quantizer : std::nullopt;
}

Pattern dequantized(const Symbol& bytes, const Symbol& name) {
  return through("DequantizeLinear", {bytes}).as(name);
}

}  // namespace tenon::onnx
