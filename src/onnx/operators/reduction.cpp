// Reductions.
#include "ops/reduction.hpp"
#include "core/axes.hpp"
#include "onnx/operators/list_argument.hpp"
#include "onnx/operators/operator.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::onnx {
namespace {

/// The mean of integers is their sum divided by their count, truncated.
Tensor integer_mean(const Tensor& x, const Axes& axes, bool keepdims) {
  const DType wide = is_signed_integer(x.dtype()) ? DType::I64 : DType::U64;
  const Tensor total = sum(x, axes, {.keepdims = keepdims, .dtype = wide});
  const std::int64_t count = x.numel() == 0 ? 1 : x.numel() / total.numel();
  return tenon::div(total, count).to(x.dtype());
}

template <Op op>
Kernel plan_reduce(NodePlan& node) {
  const DType dtype = node.dtype(0);
  node.expect_integers(1);
  node.uses(op, dtype);
  node.gives(dtype);
  const bool keepdims = node.integer("keepdims", 1) != 0;
  const bool none_means_all = node.integer("noop_with_empty_axes", 0) == 0;
  return single([=, argument = ListArgument(node, "axes", 1)](const Inputs& inputs) {
    const std::vector<std::int64_t> listed = argument(inputs);
    const Axes axes = listed.empty() && none_means_all ? Axes() : Axes(listed);
    if (op == Op::ReduceMean && is_integer(dtype)) return integer_mean(inputs[0], axes, keepdims);
    return detail::fold(op, inputs[0], axes, {.keepdims = keepdims}).to(dtype);
  });
}

template <Op op>
Kernel plan_search(NodePlan& node) {
  node.gives(node.uses(op, node.dtype(0)));
  const std::int64_t axis = node.integer("axis", 0);
  const ReduceOptions options{.keepdims = node.integer("keepdims", 1) != 0};
  return single([=, takes_last = node.integer("select_last_index", 0) != 0](const Inputs& inputs) {
    const Tensor x = takes_last ? inputs[0].flip(axis) : inputs[0];
    const Tensor found = op == Op::Argmax ? argmax(x, axis, options) : argmin(x, axis, options);
    return takes_last ? sub(x.size(axis) - 1, found) : found;
  });
}

template <Op op>
Kernel plan_global_pool(NodePlan& node) {
  const DType dtype = node.dtype(0);
  node.uses(op, dtype);
  node.gives(dtype);
  return single([dtype](const Inputs& inputs) {
    const Axes spatial = detail::axis_range(2, inputs[0].shape().size());
    return detail::fold(op, inputs[0], spatial, {.keepdims = true}).to(dtype);
  });
}

constexpr auto family = std::to_array<Operator>({
    {"ArgMax", 1, {1}, takes::any_dtype, plan_search<Op::Argmax>},
    {"ArgMin", 1, {1}, takes::any_dtype, plan_search<Op::Argmin>},
    {"GlobalAveragePool", 1, {1}, takes::any_dtype, plan_global_pool<Op::ReduceMean>},
    {"GlobalMaxPool", 1, {1}, takes::any_dtype, plan_global_pool<Op::ReduceMax>},
    {"ReduceMax", 1, {1, 2}, takes::any_dtype, plan_reduce<Op::ReduceMax>},
    {"ReduceMean", 1, {1, 2}, takes::any_dtype, plan_reduce<Op::ReduceMean>},
    {"ReduceMin", 1, {1, 2}, takes::any_dtype, plan_reduce<Op::ReduceMin>},
    {"ReduceProd", 1, {1, 2}, takes::any_dtype, plan_reduce<Op::ReduceProd>},
    {"ReduceSum", 1, {1, 2}, takes::any_dtype, plan_reduce<Op::ReduceSum>},
});

}  // namespace

std::span<const Operator> reduction_operators() {
  return family;
}

}  // namespace tenon::onnx
