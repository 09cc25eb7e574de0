// What the fusions of quantized nodes know of the values of a plan.
#pragma once

#include "kernels/gemm/quantizer.hpp"
#include "onnx/passes/use_def.hpp"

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

/// Nothing unless the node is such a one, of that operator.
std::optional<Conversion> conversion_of(const UseDefIndex& uses, const PlannedNode* node,
                                        std::string_view op_type);

/// A fusion reads the bytes behind a dequantized value, and leaves the DequantizeLinear to its
/// other consumers or to be pruned. Those of constants are known too, and so are never folded for
/// it.
class DequantizedValues {
 public:
  DequantizedValues(const UseDefIndex& uses, const Plan& plan);

  /// Null unless a DequantizeLinear makes the value, in the block of the consumer.
  const Conversion* source(ValueId value, const PlannedNode& consumer) const;

 private:
  void survey(const UseDefIndex& uses, const PlannedSubgraph& block);

  std::map<ValueId, Conversion> sources_;
  /// That of each value which a node makes.
  std::vector<const PlannedSubgraph*> blocks_;
};

/// Conv, MatMul or Gemm on dequantized bytes, with what quantizes its result.
std::optional<Fusion> match_quantized_product(const UseDefIndex& uses,
                                              const DequantizedValues& values,
                                              PlannedNode& product);
/// MatMulInteger or ConvInteger, with the cast, scale and bias after it.
std::optional<Fusion> match_integer_product(const UseDefIndex& uses, PlannedNode& product);
/// QLinearConv, with the QLinearAdd after it.
std::optional<Fusion> match_linear_sum(const UseDefIndex& uses, PlannedNode& conv);
/// Conversions must have their formulas.
void fuse_lookups(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
