#include "ops/window.hpp"

#include "core/fail.hpp"
#include "core/integer_math.hpp"

namespace tenon::detail {
namespace {

/// Keeps every product of two window parameters inside 64 bits.
constexpr std::int64_t greatest_parameter = (std::int64_t{1} << 31) - 1;

}  // namespace

kernels::Window make_window(std::string_view caller, const Shape& image,
                            const WindowOptions& options) {
  if (image.size() < 3) {
    reject("{}: the input must be [batch, channels, spatial...], not {}", caller, image);
  }
  const std::size_t rank = image.size() - 2;
  const auto entry = [&](std::string_view name, const IntList& list, std::size_t index) {
    const bool is_padding = &list == &options.padding;
    if (list.size() != 1 && list.size() != rank && !(is_padding && list.size() == 2 * rank)) {
      reject("{}: the {} {} does not suit {} spatial axes", caller, name, list, rank);
    }
    const std::int64_t value = list[index % list.size()];
    if (value < (is_padding ? 0 : 1) || value > greatest_parameter) {
      reject("{}: the {} {} must be from {} to 2^31 - 1", caller, name, list, is_padding ? 0 : 1);
    }
    return value;
  };
  kernels::Window window;
  for (std::size_t index = 0; index < rank; ++index) {
    kernels::WindowAxis axis{.input = image[index + 2],
                             .output = 0,
                             .kernel = entry("kernel", options.kernel, index),
                             .stride = entry("stride", options.stride, index),
                             .dilation = entry("dilation", options.dilation, index),
                             .pad_before = entry("padding", options.padding, index),
                             .pad_after = entry("padding", options.padding, rank + index)};
    const std::int64_t padded = axis.pad_before + axis.input + axis.pad_after;
    const std::int64_t extent = ((axis.kernel - 1) * axis.dilation) + 1;
    const std::int64_t room = padded - extent + (options.ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      reject("{}: the window spans {}, but axis {} of {} has only {} with its padding", caller,
             extent, index + 2, image, padded);
    }
    axis.output = (room / axis.stride) + 1;
    if (options.ceil_mode && axis.position(axis.output - 1, 0) >= axis.input) --axis.output;
    window.push_back(axis);
  }
  return window;
}

Shape windowed_shape(std::int64_t batch, std::int64_t channels, const kernels::Window& window) {
  Shape shape{batch, channels};
  for (const kernels::WindowAxis& axis : window) shape.push_back(axis.output);
  return shape;
}

IntList channels_last(std::size_t rank) {
  IntList order = kernels::pixel_axes(rank);
  order.push_back(1);
  return order;
}

}  // namespace tenon::detail
