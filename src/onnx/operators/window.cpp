// Convolution and pooling.
#include "onnx/operators/geometry.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::onnx {
namespace {

Kernel plan_conv(NodePlan& node) {
  const Geometry geometry(node);
  node.gives(node.uses(Op::Conv, node.shared_dtype()),
             [&] { return geometry.convolved_shape(node.shape(0), node.shape(1)); });
  node.packs({1, [groups = geometry.groups](const Tensor& filter) {
                return detail::pack_filter(filter, groups);
              }});
  return single([geometry](const Inputs& inputs) {
    const detail::Weights filter = inputs.weights(1);
    ConvOptions options = geometry.conv_options(inputs[0].shape(), filter.shape);
    options.bias = inputs.optional(2);
    return detail::convolve(inputs[0], filter, options);
  });
}

template <Op op, Tensor (*pool)(const Tensor&, const IntList&, const PoolOptions&, const Output&)>
Kernel plan_pool(NodePlan& node) {
  if (op == Op::MaxPool && node.has_output(1)) {
    detail::fail(ErrorCode::Unsupported, "its Indices output is not supported");
  }
  const IntList kernel = node.required<std::vector<std::int64_t>>("kernel_shape");
  const Geometry geometry(node);
  node.gives(node.uses(op, node.dtype(0)), [&] { return geometry.pooled_shape(node.shape(0)); });
  const bool count_include_pad = node.integer("count_include_pad", 0) != 0;
  return single([=](const Inputs& inputs) {
    return pool(inputs[0], kernel,
                {.stride = geometry.stride,
                 .padding = geometry.padding(inputs[0].shape(), kernel),
                 .dilation = geometry.dilation,
                 .ceil_mode = geometry.ceil_mode,
                 .count_include_pad = count_include_pad},
                {});
  });
}

constexpr auto family = std::to_array<Operator>({
    {"AveragePool", 1, {1}, takes::any_dtype, plan_pool<Op::AveragePool, average_pool>},
    {"Conv", 1, {2, 3}, takes::any_dtype, plan_conv},
    {"MaxPool", 1, {1}, takes::any_dtype, plan_pool<Op::MaxPool, max_pool>},
});

}  // namespace

std::span<const Operator> window_operators() {
  return family;
}

}  // namespace tenon::onnx
