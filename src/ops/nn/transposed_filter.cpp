// The constant filter of a transposed convolution. Where its output channels would leave most of a
// vector empty, each block of pixels within a stride becomes one pixel with all their channels.
#include <algorithm>

#include "core/integer_math.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/filter.hpp"
#include "ops/nn/window.hpp"

namespace tenon::detail {
namespace {

using kernels::Window;
using kernels::WindowAxis;

/// The side along each spatial axis. Its pixels must all have as many taps, on the same inputs.
Shape block_of(const Shape& filter, std::int64_t channels, const Window& window) {
  const bool pays =
      channels == filter[1] && channels < kernels::widest_vector && 2 * filter.size() <= max_rank;
  Shape block;
  for (const WindowAxis& axis : window) {
    const bool divides = axis.dilation == 1 && axis.kernel % axis.stride == 0;
    block.push_back(pays && divides ? axis.stride : 1);
  }
  return block;
}

/// How many pixels of the first block lie before the output.
std::int64_t lead_of(const WindowAxis& axis, std::int64_t side) {
  return ((axis.pad_before % side) + side) % side;
}

Window over_blocks(Window window, const Shape& block) {
  for (std::size_t index = 0; index < window.size(); ++index) {
    WindowAxis& axis = window[index];
    const std::int64_t side = block[index];
    const std::int64_t lead = lead_of(axis, side);
    axis.output = divide_up(lead + axis.output, side);
    axis.kernel /= side;
    axis.stride /= side;
    axis.pad_before = (axis.pad_before - lead) / side;
  }
  return window;
}

/// [inputs, block... * outputs, kernel / block...]
Tensor filter_for_blocks(const Tensor& filter, const Shape& block) {
  Shape split{filter.size(0), filter.size(1)};
  Shape joined{filter.size(0), filter.size(1) * block.numel()};
  IntList order{0};
  for (const std::int64_t side : block) {
    joined.push_back(filter.shape()[joined.size()] / side);
    split.push_back(joined.back());
    split.push_back(side);
    order.push_back(std::ssize(split) - 1);
  }
  order.push_back(1);
  for (std::int64_t axis = 2; axis < std::ssize(split); axis += 2) order.push_back(axis);
  return filter.reshape(split).permute(order).reshape(joined);
}

/// Spreads the channels of each pixel of `blocks` over the pixels that it stands for.
Tensor pixels_of(const Tensor& blocks, const Shape& block) {
  const std::int64_t axes = std::ssize(block);
  const std::int64_t channels = blocks.size(1) / block.numel();
  const Tensor last = blocks.permute(channels_last(blocks.rank()));
  Shape split = std::span(last.shape()).first(axes + 1);
  Shape joined{blocks.size(0)};
  IntList order{0};
  for (std::int64_t axis = 1; axis <= axes; ++axis) {
    split.push_back(block[axis - 1]);
    joined.push_back(split[axis] * split.back());
    order.push_back(axis);
    order.push_back(axes + axis);
  }
  order.push_back(std::ssize(split));
  split.push_back(channels);
  joined.push_back(channels);
  return with_channels_second(last.reshape(split).permute(order).reshape(joined));
}

}  // namespace

std::optional<Weights> pack_transposed_filter(const Tensor& filter,
                                              const ConvTransposeOptions& options) {
  const Shape& shape = filter.shape();
  const std::int64_t groups = options.groups;
  if (kernels::widened(filter.dtype()) != DType::F32 || !is_filter(shape, groups) ||
      shape.numel() == 0)
    return {};
  // Which taps a phase has depends on neither the image nor its padding.
  Shape image = shape;
  std::ranges::fill(image, 1);
  const Window window = make_transposed_window(
      "conv_transpose", image, {std::span(shape).subspan(2), options.stride, {0}, options.dilation},
      {0});
  const Shape block = block_of(shape, shape[1] * groups, window);
  const Tensor source = block.numel() == 1 ? filter : filter_for_blocks(filter, block);
  return Weights{.dtype = filter.dtype(),
                 .shape = shape,
                 .filter = kernels::transposed_filter(
                     {layout_of(source), groups, over_blocks(window, block)},
                     TensorAccess::data(source), Context::current().threads())};
}

Tensor run_transposed_filter(const Weights& weight, FilterInputs inputs, const Window& window,
                             const Shape& shape) {
  const std::int64_t channels = shape[1];
  const Shape block = block_of(weight.shape, channels, window);
  const std::int64_t count = block.numel();
  if (count == 1) return run_filter(*weight.filter, std::move(inputs), window, shape);
  FilterInputs plain{inputs.image, {}, {{}, inputs.epilogue.take_activation()}};
  if (inputs.bias) plain.bias = inputs.bias->broadcast_to({count, channels}).reshape({-1});
  const Window coarse = over_blocks(window, block);
  const Shape blocks = windowed_shape(shape[0], count * channels, coarse);
  Tensor result = pixels_of(run_filter(*weight.filter, std::move(plain), coarse, blocks), block);
  for (std::int64_t axis = 0; axis < std::ssize(window); ++axis) {
    const std::int64_t lead = lead_of(window[axis], block[axis]);
    result = result.slice(axis + 2, {lead, lead + window[axis].output});
  }
  return inputs.epilogue.apply(result);
}

}  // namespace tenon::detail
