#include <vector>

#include "core/context.hpp"
#include "core/fail.hpp"
#include "kernels/product/packed_weights.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"
#include "ops/weights.hpp"
#include "ops/window.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::AxisGroup;
using kernels::MatrixStack;

/// A matrix for each group, whose columns are that group's part of `channel_axis`.
MatrixStack by_group(const Layout& layout, std::size_t channel_axis, std::int64_t groups,
                     AxisGroup rows) {
  const std::int64_t channels = layout.shape[channel_axis] / groups;
  const std::ptrdiff_t pitch = layout.byte_stride(channel_axis);
  return {layout.dtype, {groups, channels * pitch}, std::move(rows), {channels, pitch}};
}

MatrixStack filter_matrices(const Layout& filter, std::int64_t groups) {
  IntList taps_then_channels = channels_last(filter.rank());
  taps_then_channels.erase(0);
  return by_group(filter, 0, groups, {filter, taps_then_channels});
}

bool is_filter(const Shape& shape, std::int64_t groups) {
  return shape.size() >= 3 && groups >= 1 && shape[0] % groups == 0;
}

void check_operands(const Tensor& x, const Shape& filter, const ConvOptions& options) {
  const std::int64_t groups = options.groups;
  if (!is_filter(filter, groups) || filter.size() != x.shape().size() || x.size(1) % groups != 0 ||
      x.size(1) / groups != filter[1]) {
    reject(
        "conv: the input {} and the weight {} are not [batch, channels, spatial...] and "
        "[out channels, channels / groups, kernel...] with groups = {}",
        x.shape(), filter, groups);
  }
  if (options.bias && options.bias->shape() != Shape{filter[0]}) {
    reject("conv: the bias {} does not match {} output channels", options.bias->shape(), filter[0]);
  }
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weight, const ConvOptions& options, const Output& out) {
  return convolve(x, Weights::of(weight), options, out);
}

Tensor detail::convolve(const Tensor& x, const Weights& weight, const ConvOptions& options,
                        const Output& out) {
  check_operands(x, weight.shape, options);
  DType dtype = common_dtype("conv", x.dtype(), weight.dtype);
  std::vector<Tensor> inputs{x};
  if (weight.tensor) inputs.push_back(*weight.tensor);
  if (options.bias) {
    dtype = common_dtype("conv", dtype, options.bias->dtype());
    inputs.push_back(*options.bias);
  }
  const kernels::Window window = make_window("conv", x.shape(),
                                             {.kernel = std::span(weight.shape).subspan(2),
                                              .stride = options.stride,
                                              .padding = options.padding,
                                              .dilation = options.dilation});
  const auto prepare = [&](const Signature& signature) {
    const AxisGroup pixels(signature.output, kernels::pixel_axes(signature.output.rank()));
    kernels::Product product{.row = signature.row,
                             .output = by_group(signature.output, 1, options.groups, pixels),
                             .packed = weight.packed};
    if (!weight.packed) product.right = filter_matrices(signature.inputs[1], options.groups);
    if (options.bias) {
      product.addend = by_group(signature.inputs.back(), 0, options.groups, {pixels.size(), 0});
    }
    return kernels::prepare_convolution(signature.inputs[0], window, product);
  };
  return dispatch({.name = "conv",
                   .row = supported_row("conv", Op::Conv, dtype),
                   .inputs = inputs,
                   .shape = windowed_shape(x.size(0), weight.shape[0], window),
                   .order = channels_last(x.shape().size())},
                  out, prepare);
}

std::optional<Weights> detail::pack_filter(const Tensor& filter, std::int64_t groups) {
  const Capability& row = table_row(Op::Conv, filter.dtype());
  if (row.result != Support::Native || !is_filter(filter.shape(), groups)) return {};
  return Weights{.dtype = filter.dtype(),
                 .shape = filter.shape(),
                 .packed = std::make_shared<kernels::PackedWeights>(
                     row, filter_matrices(layout_of(filter), groups), TensorAccess::data(filter),
                     Context::current().threads())};
}

}  // namespace tenon
