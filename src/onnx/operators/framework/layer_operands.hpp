// What the layers of networks ask of their operands.
#pragma once

#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/node_plan.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {

/// The dtype in which a layer on floats holds what lies between its steps.
inline DType working_dtype(DType dtype) {
  return dtype == DType::F64 ? DType::F64 : DType::F32;
}

/// The one dtype of the first of these inputs, and of the others that are present.
inline DType dtype_of_all(const NodePlan& node, std::initializer_list<std::size_t> inputs) {
  const DType dtype = node.dtype(*inputs.begin());
  for (const std::size_t input : inputs) {
    if (!node.has_input(input) || node.dtype(input) == dtype) continue;
    detail::malformed("its inputs {} and {} must have one dtype, but have {} and {}",
                      *inputs.begin(), input, dtype, node.dtype(input));
  }
  return dtype;
}

/// The shape of the first input, with size 1 from `axis` on.
inline Sizes statistics_shape(const NodePlan& node, std::int64_t axis) {
  Sizes shape = node.shape(0);
  shape.resize(node.axis(0, axis));
  shape.resize(node.rank(0), 1);
  return shape;
}

/// Declares an output that a norm of the first input takes over the axes from `axis` on, and gives
/// its dtype.
inline DType gives_statistic(NodePlan& node, std::int64_t axis) {
  const DType stash = dtype_of_code(node.integer("stash_type", 1));
  if (!dtypes::floats.contains(stash))
    detail::malformed("stash_type must be a float, not {}", stash);
  node.gives(stash, [&] { return statistics_shape(node, axis); });
  return stash;
}

inline void expect_shape(std::string_view name, const Shape& shape, const Shape& expected) {
  if (shape != expected) detail::reject("{} must have the shape {}, not {}", name, expected, shape);
}

/// The same, for an input that may be omitted.
inline void expect_shape(std::string_view name, const std::optional<Tensor>& input,
                         const Shape& expected) {
  if (input) expect_shape(name, input->shape(), expected);
}

inline void expect_rank(std::string_view name, const Shape& shape, std::size_t rank) {
  if (shape.size() != rank)
    detail::reject("{} must have {} axes, but has the shape {}", name, rank, shape);
}

}  // namespace tenon::onnx
