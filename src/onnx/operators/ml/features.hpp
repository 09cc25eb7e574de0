// The input of a classical model: a row of features for each example.
#pragma once

#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

namespace takes {
inline constexpr Takes features{{DType::I32, DType::I64, DType::F32, DType::F64}};
}  // namespace takes

/// `x` as a matrix. A vector is one example.
inline Tensor as_examples(const Tensor& x) {
  if (x.rank() != 1 && x.rank() != 2)
    detail::reject("its input must be a vector or a matrix, but has the shape {}", x.shape());
  return x.rank() == 1 ? x.unsqueeze(0) : x;
}

/// Unknown if the rank of the input is.
inline Size example_count(const NodePlan& node, std::size_t input = 0) {
  const std::optional<Sizes>& shape = node.type(input).shape;
  if (!shape) return {};
  return shape->size() < 2 ? Size(1) : shape->front();
}

/// Gives a matrix with a row for each example.
inline void gives_rows(NodePlan& node, DType dtype, const Size& columns) {
  node.gives(dtype, [&] { return Sizes{example_count(node), columns}; });
}

/// A list of floats as a vector; empty if the node lacks it.
inline Tensor float_list(const NodePlan& node, std::string_view name) {
  return Tensor::from(node.attribute<std::vector<float>>(name).value_or(std::vector<float>()));
}

}  // namespace tenon::onnx
