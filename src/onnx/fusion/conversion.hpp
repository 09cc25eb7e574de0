// QuantizeLinear and DequantizeLinear, as fusions see them.
#pragma once

#include "onnx/fusion/pattern.hpp"
#include "ops/quantize/int8_product.hpp"

namespace tenon::onnx {

/// A QuantizeLinear from f32 to bytes, or a DequantizeLinear back, without blocks.
struct Conversion {
  ValueId input;
  ValueId scale;
  ValueId zero_point;
  /// Of the bytes.
  DType dtype;
  /// Set if it has a list of parameters that fits this axis, and not just one of each.
  std::optional<std::int64_t> axis;
  /// Set if it has just one of each, and they make a `constant_quantizer`.
  std::optional<kernels::Quantizer> quantizer;
};

/// Nothing unless both are constant numbers, and the scale is positive and far from the ends of
/// f32.
std::optional<kernels::Quantizer> constant_quantizer(const UseDefIndex& uses, DType dtype,
                                                     ValueId scale, ValueId zero_point);

/// Nothing unless the node is such a one.
std::optional<Conversion> conversion_of(const UseDefIndex& uses, const PlannedNode& node);
/// That of its conversion, if it has one.
std::optional<kernels::Quantizer> quantizer_of(const UseDefIndex& uses, const PlannedNode& node);

/// A dequantized value. The fusion reads the bytes behind it, so a constant is never expanded for
/// it. `name` is the value itself.
Pattern dequantized(const Symbol& bytes, const Symbol& name);

}  // namespace tenon::onnx
