#include "ops/nn/window.hpp"

#include "core/fail.hpp"
#include "core/integer_math.hpp"

namespace tenon::detail {
namespace {

/// Keeps every product of two window parameters inside 64 bits.
constexpr std::int64_t greatest_parameter = (std::int64_t{1} << 31) - 1;

/// A list of options, and what it may hold.
struct Parameter {
  std::string_view name;
  const IntList& list;
  std::int64_t least = 1;
  bool may_have_both_ends = false;
};

std::int64_t entry_of(std::string_view caller, const Parameter& parameter, std::size_t rank,
                      std::size_t index) {
  const auto& [name, list, least, may_have_both_ends] = parameter;
  if (list.size() != 1 && list.size() != rank && !(may_have_both_ends && list.size() == 2 * rank)) {
    reject("{}: the {} {} does not suit {} spatial axes", caller, name, list, rank);
  }
  const std::int64_t value = list[index % list.size()];
  if (value < least || value > greatest_parameter) {
    reject("{}: the {} {} must be from {} to 2^31 - 1", caller, name, list, least);
  }
  return value;
}

/// All but the size of the output.
kernels::Window read_options(std::string_view caller, const Shape& image,
                             const WindowOptions& options, std::int64_t least_padding) {
  if (image.size() < 3) {
    reject("{}: the input must be [batch, channels, spatial...], not {}", caller, image);
  }
  const std::size_t rank = image.size() - 2;
  const Parameter padding{"padding", options.padding, least_padding, true};
  kernels::Window window;
  for (std::size_t index = 0; index < rank; ++index) {
    window.push_back({.input = image[index + 2],
                      .output = 0,
                      .kernel = entry_of(caller, {"kernel", options.kernel}, rank, index),
                      .stride = entry_of(caller, {"stride", options.stride}, rank, index),
                      .dilation = entry_of(caller, {"dilation", options.dilation}, rank, index),
                      .pad_before = entry_of(caller, padding, rank, index),
                      .pad_after = entry_of(caller, padding, rank, rank + index)});
  }
  return window;
}

}  // namespace

kernels::Window make_window(std::string_view caller, const Shape& image,
                            const WindowOptions& options) {
  kernels::Window window = read_options(caller, image, options, 0);
  for (std::size_t index = 0; index < window.size(); ++index) {
    kernels::WindowAxis& axis = window[index];
    const std::int64_t padded = axis.pad_before + axis.input + axis.pad_after;
    const std::int64_t extent = ((axis.kernel - 1) * axis.dilation) + 1;
    const std::int64_t room = padded - extent + (options.ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      reject("{}: the window spans {}, but axis {} of {} has only {} with its padding", caller,
             extent, index + 2, image, padded);
    }
    axis.output = (room / axis.stride) + 1;
    if (options.ceil_mode && axis.position(axis.output - 1, 0) >= axis.input) --axis.output;
  }
  return window;
}

kernels::Window make_transposed_window(std::string_view caller, const Shape& image,
                                       const WindowOptions& options,
                                       const IntList& output_padding) {
  kernels::Window window = read_options(caller, image, options, -greatest_parameter);
  for (std::size_t index = 0; index < window.size(); ++index) {
    kernels::WindowAxis& axis = window[index];
    const std::int64_t rest =
        axis.position(0, axis.kernel - 1) + 1 - axis.pad_after +
        entry_of(caller, {"output padding", output_padding, 0}, window.size(), index);
    axis.output =
        explained([&] { return caller; },
                  [&] { return checked_add(checked_multiply(axis.input - 1, axis.stride), rest); });
    if (axis.output < 0) {
      reject("{}: with the padding {}, axis {} of {} would get the size {}", caller,
             options.padding, index + 2, image, axis.output);
    }
  }
  return window;
}

Shape windowed_shape(std::int64_t batch, std::int64_t channels, const kernels::Window& window) {
  Shape shape{batch, channels};
  for (const kernels::WindowAxis& axis : window) shape.push_back(axis.output);
  shape.numel();  // refuses sizes whose products overflow
  return shape;
}

IntList channels_last(std::size_t rank) {
  IntList order = kernels::pixel_axes(rank);
  order.push_back(1);
  return order;
}

}  // namespace tenon::detail
