// What the layers of networks ask of their operands.
#pragma once

#include "core/axes.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/node_plan.hpp"
#include "onnx/operators/framework/tiling.hpp"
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

/// Throws if the node has that input in another dtype.
inline void expect_dtype(const NodePlan& node, std::size_t input, std::string_view name,
                         DType dtype) {
  if (node.has_input(input) && node.dtype(input) != dtype)
    detail::malformed("{} must be {}, not {}", name, dtype, node.dtype(input));
}

/// Throws unless the node has both this input and the next, or neither.
inline void expect_both_or_neither(const NodePlan& node, std::size_t first,
                                   std::string_view names) {
  if (node.has_input(first) != node.has_input(first + 1))
    detail::malformed("it must have both {}, or neither", names);
}

/// Throws if an integer attribute has another value than the one that is supported.
inline void refuse_unless_default(const NodePlan& node, std::string_view name, std::int64_t usual) {
  if (const std::int64_t given = node.integer(name, usual); given != usual)
    detail::fail(ErrorCode::Unsupported, "{} must be {}; {} is not supported", name, usual, given);
}

/// The axis that an attribute names, alone or with all that follow it.
struct NormalisedAxes {
  std::int64_t first;
  bool takes_the_rest = true;

  IntList of(const Tensor& x) const {
    const std::size_t axis = detail::resolve_axis("its input", first, x.shape().size());
    return detail::axis_range(axis, takes_the_rest ? x.shape().size() : axis + 1);
  }

  /// The kernel, on tiles of its first input that keep these axes whole.
  OpKernel tiled_around(OpKernel kernel) const {
    return tiled(std::move(kernel), [own = *this](const Inputs& inputs) {
      const IntList axes = own.of(inputs[0]);
      return Tiling::around(inputs[0], axes[0], axes.back() + 1);
    });
  }

  /// Gives an output with the shape of the input, which must have the axis.
  void gives(NodePlan& node, DType dtype) const {
    node.gives(dtype, [&] {
      node.axis(0, first);
      return node.shape(0);
    });
  }
};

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
