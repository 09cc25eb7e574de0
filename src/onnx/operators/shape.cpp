// Operators that read a shape, or give a view in another one.
#include "core/axes.hpp"
#include "onnx/operators/list_argument.hpp"
#include "onnx/operators/operator.hpp"

namespace tenon::onnx {
namespace {

/// The output has the dtype of the first input, and the other inputs hold integers.
void plan_view(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.uses(Op::View, node.dtype(0)));
}

/// The same where the elements keep their order, which even a packed dtype does without a copy.
void plan_reshaping(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.uses(Op::Convert, node.dtype(0)));
}

Kernel plan_identity(NodePlan& node) {
  node.gives(node.dtype(0));
  return single([](const Inputs& inputs) { return inputs[0]; });
}

Kernel plan_shape(NodePlan& node) {
  node.gives(DType::I64);
  const Slice part{.start = node.integer("start", 0), .stop = node.attribute<std::int64_t>("end")};
  return single([part](const Inputs& inputs) {
    return Tensor::from<std::int64_t>(std::span(inputs[0].shape())).slice(0, part);
  });
}

Kernel plan_size(NodePlan& node) {
  node.gives(DType::I64);
  return single([](const Inputs& inputs) { return Tensor::from({inputs[0].numel()}, {}); });
}

Kernel plan_reshape(NodePlan& node) {
  plan_reshaping(node);
  return single([zero_is_a_size = node.integer("allowzero", 0) != 0](const Inputs& inputs) {
    Shape shape = inputs.integers(1);
    for (std::size_t axis = 0; axis < shape.size() && !zero_is_a_size; ++axis) {
      if (shape[axis] == 0) shape[axis] = inputs[0].size(static_cast<std::int64_t>(axis));
    }
    return inputs[0].reshape(shape);
  });
}

Kernel plan_flatten(NodePlan& node) {
  plan_reshaping(node);
  return single([axis = node.integer("axis", 1)](const Inputs& inputs) {
    const std::span sizes(inputs[0].shape());
    const std::size_t split = axis == inputs[0].rank()
                                  ? sizes.size()
                                  : detail::resolve_axis("flatten", axis, sizes.size());
    return inputs[0].reshape(
        {Shape(sizes.first(split)).numel(), Shape(sizes.subspan(split)).numel()});
  });
}

Kernel plan_squeeze(NodePlan& node) {
  plan_reshaping(node);
  return single([axes = ListArgument(node, "axes", 1)](const Inputs& inputs) {
    const auto given = axes.find(inputs);
    return given ? inputs[0].squeeze(*given) : inputs[0].squeeze();
  });
}

Kernel plan_unsqueeze(NodePlan& node) {
  plan_reshaping(node);
  if (!node.has_input(1)) node.required<std::vector<std::int64_t>>("axes");
  return single([axes = ListArgument(node, "axes", 1)](const Inputs& inputs) {
    return inputs[0].unsqueeze(axes(inputs));
  });
}

Kernel plan_transpose(NodePlan& node) {
  plan_view(node);
  return single([order = node.integers("perm")](const Inputs& inputs) {
    return order ? inputs[0].permute(*order) : inputs[0].transpose();
  });
}

Kernel plan_expand(NodePlan& node) {
  plan_view(node);
  return single([](const Inputs& inputs) {
    return inputs[0].broadcast_to(broadcast_shapes(inputs[0].shape(), inputs.integers(1)));
  });
}

Kernel plan_slice(NodePlan& node) {
  plan_view(node);
  if (!node.has_input(1)) node.required<std::vector<std::int64_t>>("starts");
  const std::array arguments{ListArgument(node, "starts", 1), ListArgument(node, "ends", 2),
                             ListArgument(node, "axes", 3), ListArgument(node, "steps", 4)};
  return single([arguments](const Inputs& inputs) {
    const std::vector<std::int64_t> starts = arguments[0](inputs);
    const std::vector<std::int64_t> ends = arguments[1](inputs);
    const auto given_axes = arguments[2].find(inputs);
    const IntList axes = detail::resolve_axes(
        "slice", given_axes ? IntList(*given_axes) : detail::axis_range(0, starts.size()),
        inputs[0].shape().size());
    const auto steps =
        arguments[3].find(inputs).value_or(std::vector<std::int64_t>(starts.size(), 1));
    if (ends.size() != starts.size() || axes.size() != starts.size() ||
        steps.size() != starts.size()) {
      detail::reject("starts, ends, axes and steps differ in length");
    }
    Tensor view = inputs[0];
    for (std::size_t index = 0; index < starts.size(); ++index) {
      // Unlike Python, ONNX moves a start before the first element up to it for any step.
      const std::int64_t start = std::max(starts[index], -view.size(axes[index]));
      view = view.slice(axes[index], {start, ends[index], steps[index]});
    }
    return view;
  });
}

constexpr auto family = std::to_array<Operator>({
    {"Expand", 8, {2}, takes::any_dtype, plan_expand},
    {"Flatten", 1, {1}, takes::any_dtype, plan_flatten},
    {"Identity", 1, {1}, takes::any_dtype, plan_identity},
    {"Reshape", 5, {2}, takes::any_dtype, plan_reshape},
    {"Shape", 1, {1}, takes::any_dtype, plan_shape},
    {"Size", 1, {1}, takes::any_dtype, plan_size},
    {"Slice", 1, {1, 5}, takes::any_dtype, plan_slice},
    {"Squeeze", 1, {1, 2}, takes::any_dtype, plan_squeeze},
    {"Transpose", 1, {1}, takes::any_dtype, plan_transpose},
    {"Unsqueeze", 1, {1, 2}, takes::any_dtype, plan_unsqueeze},
});

}  // namespace

std::span<const Operator> shape_operators() {
  return family;
}

}  // namespace tenon::onnx
