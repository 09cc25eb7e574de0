// Operators whose elements follow from their positions.
#include "tenon/ops/ranges.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/size_arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/indexing.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;
using std::int64_t;

Size float_range_length(const NodePlan& node) {
  const auto number = [&](std::size_t input) { return node.constant(input).item<double>(); };
  if (!node.type(0).constant || !node.type(1).constant || !node.type(2).constant) return {};
  const double length = std::ceil((number(1) - number(0)) / number(2));
  return std::abs(length) < 0x1p62 ? static_cast<int64_t>(std::max(length, 0.0)) : Size();
}

Size integer_range_length(NodePlan& node) {
  const Size step = sizes::only(node, 2);
  if (!step.is_number()) return {};
  const Size sign = step.number() < 0 ? -1 : 1;
  const Size distance = (sizes::only(node, 1) - sizes::only(node, 0)) * sign;
  if (distance.is_number() && distance.number() <= 0) return 0;
  const Size length = ((distance - 1) / (step * sign)) + 1;
  return distance.is_natural() ? length : node.presumed(length);
}

Scalar exact_scalar(const Tensor& x) {
  if (is_float(x.dtype())) return x.item<double>();
  return is_signed_integer(x.dtype()) ? Scalar(x.item<int64_t>()) : x.item<std::uint64_t>();
}

/// Each float is computed in f64 and rounded once, which is as wide as any `stash_type` asks.
OpKernel plan_range(NodePlan& node) {
  const DType dtype = node.uses(Op::Arange, node.shared_dtype());
  node.gives(dtype, [&] {
    return Sizes{is_float(dtype) ? float_range_length(node) : integer_range_length(node)};
  });
  node.gives_values([&] {
    Sizes values(integer_range_length(node).number());
    for (int64_t index = 0; index < std::ssize(values); ++index)
      values[index] = sizes::only(node, 0) + (sizes::only(node, 2) * index);
    return values;
  });
  return single([dtype](const Inputs& inputs) {
    return arange(exact_scalar(inputs[0]), exact_scalar(inputs[1]), exact_scalar(inputs[2]), dtype);
  });
}

OpKernel plan_eye_like(NodePlan& node) {
  const std::optional<int64_t> code = node.attribute<int64_t>("dtype");
  const DType own = node.dtype(0);
  const DType dtype = node.uses(Op::Eye, code ? dtype_of_code(*code) : own);
  node.gives(dtype, [&] { return node.type(0).shape.value_or(Sizes(2)); });
  return single([dtype, offset = node.integer("k", 0)](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    if (x.rank() != 2) reject("its input must be a matrix, not {}", x.shape());
    return eye(x.size(0), {.columns = x.size(1), .offset = offset, .dtype = dtype});
  });
}

Sizes one_hot_shape(const NodePlan& node, int64_t axis) {
  Sizes shape = node.shape(0);
  const auto along =
      static_cast<int64_t>(detail::resolve_axis("its output", axis, shape.size() + 1));
  const Size depth =
      node.type(1).constant ? node.constant(1).item<int64_t>() : sizes::only(node, 1);
  shape.insert(shape.begin() + along, depth);
  return shape;
}

OpKernel plan_one_hot(NodePlan& node) {
  const int64_t axis = node.integer("axis", -1);
  // A u64 that is negative once it is cast must not count from the end.
  const bool counts_back = !is_unsigned_integer(node.dtype(0)) && node.opset() >= 11;
  node.dtype(1);
  node.gives(node.moves(Op::Scatter, node.element(2)), [&] { return one_hot_shape(node, axis); });
  return single([axis, counts_back](const Inputs& inputs) {
    const auto depth = inputs[1].item<int64_t>();
    const Tensor& values = inputs[2];
    if (depth < 0) reject("its depth {} is negative", depth);
    if (values.shape() != Shape{2})
      reject("its values must have the shape [2], not {}", values.shape());
    const Tensor indices = inputs[0].to(DType::I64).unsqueeze(axis);
    Shape shape = indices.shape();
    shape[detail::resolve_axis("its output", axis, shape.size())] = depth;
    Tensor off = values[0].broadcast_to(shape);
    if (depth == 0) return off;
    // An index that is out of range writes the off value, at the nearest position that is not.
    const Tensor nearest = clamp(indices, counts_back ? -depth : 0, depth - 1);
    return scatter(off, nearest, take(values, equal(nearest, indices).to(DType::U8), 0), axis);
  });
}

}  // namespace

extern constexpr Family range_operators{
    {"EyeLike", 9, {1}, takes::any_dtype, plan_eye_like},
    {"OneHot", 9, {3}, takes::anything.at(2), plan_one_hot},
    {"Range", 11, {3}, takes::reals, plan_range},
};

}  // namespace tenon::onnx
