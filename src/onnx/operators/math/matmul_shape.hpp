// The shape rule of NumPy's matrix product.
#pragma once

#include <algorithm>

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

/// From it on, the left operand of Gemm may have any number of axes but none.
inline constexpr std::int64_t first_batched_gemm_opset = 29;

/// Transposing swaps the last two axes, and leaves a vector as it is.
inline Tensor left_operand(const Tensor& x, bool transposes) {
  return transposes && x.rank() > 1 ? x.transpose(-2, -1) : x;
}

/// The axes before those of the matrices.
inline Sizes batch_of(const Sizes& shape) {
  return {shape.begin(), shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2)};
}

/// Of the product of the inputs `left` and `right`.
inline Sizes matmul_shape(const NodePlan& node, std::size_t left, std::size_t right) {
  const bool has_columns = node.rank(right) > 1;
  unify(node.size(left, -1), node.size(right, has_columns ? -2 : -1));
  Sizes shape = broadcast(batch_of(node.shape(left)), batch_of(node.shape(right)));
  if (node.rank(left) > 1) shape.push_back(node.size(left, -2));
  if (has_columns) shape.push_back(node.size(right, -1));
  return shape;
}

}  // namespace tenon::onnx
