// Softmax and normalisation.
#include "core/axes.hpp"
#include "onnx/operators/operator.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/network.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

Axes axes_from(std::int64_t axis, const Tensor& x) {
  const std::size_t rank = x.shape().size();
  return detail::axis_range(detail::resolve_axis("the input", axis, rank), rank);
}

/// Before opset 13 it runs over every axis from `axis` on, as if they were flattened.
template <Op op, Tensor (*function)(const Tensor&, const Axes&, const Output&)>
Kernel plan_softmax(NodePlan& node) {
  node.gives(node.uses(op, node.dtype(0)));
  const bool flattens = node.opset() < 13;
  return single([flattens, axis = node.integer("axis", flattens ? 1 : -1)](const Inputs& inputs) {
    return function(inputs[0], flattens ? axes_from(axis, inputs[0]) : Axes(axis), {});
  });
}

Kernel plan_layer_norm(NodePlan& node) {
  const DType dtype = node.uses(Op::LayerNorm, node.shared_dtype());
  const DType wide = dtype == DType::F64 ? dtype : DType::F32;
  const DType stash = node.integer("stash_type", 1) == 16 ? DType::BF16 : DType::F32;
  for (const DType output : {dtype, stash, stash}) node.gives(output);
  const std::int64_t axis = node.integer("axis", -1);
  const double epsilon = node.real("epsilon", 1e-5F);
  const bool gives_statistics = node.has_output(1) || node.has_output(2);
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Axes axes = axes_from(axis, inputs[0]);
    outputs[0] = layer_norm(inputs[0], axes,
                            {.weight = inputs[1], .bias = inputs.optional(2), .epsilon = epsilon});
    if (!gives_statistics) return;
    const Tensor x = inputs[0].to(wide);
    const Tensor centre = mean(x, axes, {.keepdims = true});
    const Tensor deviation = sub(x, centre);
    const Tensor variance = mean(mul(deviation, deviation), axes, {.keepdims = true});
    outputs[1] = centre.to(stash);
    outputs[2] = rsqrt(add(variance, epsilon)).to(stash);
  };
}

Kernel plan_batch_norm(NodePlan& node) {
  bool trains = node.integer("training_mode", 0) != 0;
  for (std::size_t index = 1; index < node.output_count(); ++index)
    trains |= node.has_output(index);
  if (trains || node.integer("spatial", 1) == 0) {
    detail::fail(ErrorCode::Unsupported,
                 "only inference, with statistics by channel, is supported");
  }
  const DType dtype = node.dtype(0);
  const DType wide = dtype == DType::F64 ? dtype : DType::F32;
  node.uses(Op::Convert, dtype);
  node.uses(Op::Mul, wide);
  node.gives(dtype);
  return single([=, epsilon = node.real("epsilon", 1e-5F)](const Inputs& inputs) {
    Shape by_channel{inputs[0].rank() > 1 ? inputs[0].size(1) : 1};
    while (std::ssize(by_channel) + 1 < inputs[0].rank()) by_channel.push_back(1);
    const auto parameter = [&](std::size_t index) {
      return inputs[index].to(wide).reshape(by_channel);
    };
    const Tensor scale = mul(parameter(1), rsqrt(add(parameter(4), epsilon)));
    return add(mul(sub(inputs[0].to(wide), parameter(3)), scale), parameter(2)).to(dtype);
  });
}

constexpr auto family = std::to_array<Operator>({
    {"BatchNormalization", 7, {5}, takes::any_dtype, plan_batch_norm},
    {"LayerNormalization", 17, {2, 3}, takes::any_dtype, plan_layer_norm},
    {"LogSoftmax", 1, {1}, takes::any_dtype, plan_softmax<Op::LogSoftmax, log_softmax>},
    {"Softmax", 1, {1}, takes::any_dtype, plan_softmax<Op::Softmax, softmax>},
});

}  // namespace

std::span<const Operator> normalisation_operators() {
  return family;
}

}  // namespace tenon::onnx
