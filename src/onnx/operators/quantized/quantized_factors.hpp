// The factors of quantized products, as nodes give them.
#pragma once

#include "onnx/graph/graph.hpp"
#include "onnx/operators/nn/geometry.hpp"
#include "ops/quantize/int8_product.hpp"

namespace tenon::onnx {

inline constexpr DTypeSet byte_integers{DType::I8, DType::U8};

/// Where a node has a factor, and that factor's parameters.
struct FactorInputs {
  std::size_t values;
  std::size_t zero_point = omitted;
  std::size_t scale = omitted;
};

/// A parameter is one number, or has one for each row of a left matrix, column of a right matrix or
/// output channel of a filter.
struct Factor {
  static Factor of(const Inputs& inputs, const FactorInputs& positions);
  /// `x` as u8, with the one scale and zero point that cover its values.
  static Factor quantized(const Tensor& x);

  /// A vector becomes a row or a column, and the parameters broadcast to the values. `depth` is the
  /// axis that is summed over: -1 or -2.
  Factor as_matrix(std::int64_t depth) const;
  /// For a matrix. Packed values were transposed as they were packed.
  Factor transposed_if(bool is_transposed) const;

  detail::Weights values;
  std::optional<Tensor> zero_point = {};
  std::optional<Tensor> scale = {};
};

/// Throws if the node has that input in another dtype.
void check_dtype(const NodePlan& node, std::size_t input, DTypeSet allowed);
void check_factor(const NodePlan& node, const FactorInputs& factor, DTypeSet allowed);

/// Without axes. Throws unless it has one element.
Tensor single_value(const Tensor& parameter);
kernels::Quantizer quantizer_of(const Tensor& scale, const Tensor& zero_point);
/// A list for the output channels of `filter`, shaped to broadcast to the result.
Tensor by_channel(const Tensor& list, const Shape& filter);

/// Drops the axes that `as_matrix` gave to vectors.
Tensor without_unit_axes(const Tensor& product, const Factor& left, const Factor& right);

// These two take bytes. The scales of the factors, if they have any, multiply that of `rescaling`.
Tensor multiply_factors(const Factor& left, const Factor& right, detail::Rescaling rescaling);
Tensor convolve_factors(const Geometry& geometry, const Factor& image, const Factor& filter,
                        detail::Rescaling rescaling);
/// On the inputs of a QLinearConv, but for the scale and zero point of its result.
Tensor convolve_linear(const Geometry& geometry, const Inputs& inputs, detail::Rescaling rescaling);

NodeFacts::Packing matrix_packing(std::size_t input, bool is_transposed = false);
NodeFacts::Packing filter_packing(std::size_t input, const Geometry& geometry);

}  // namespace tenon::onnx
