// Checking the geometry of convolution and pooling.
#pragma once

#include <string_view>

#include "kernels/window/window.hpp"

namespace tenon::detail {

/// The lists are as in `ConvOptions`.
struct WindowOptions {
  IntList kernel;
  IntList stride;
  IntList padding;
  IntList dilation;
  bool ceil_mode = false;
};

/// The window over the spatial axes of `image`, with the size of the output.
kernels::Window make_window(std::string_view caller, const Shape& image,
                            const WindowOptions& options);

/// The same for a transposed convolution, whose padding is cut from the output.
kernels::Window make_transposed_window(std::string_view caller, const Shape& image,
                                       const WindowOptions& options, const IntList& output_padding);

Shape windowed_shape(std::int64_t batch, std::int64_t channels, const kernels::Window& window);

/// The memory order that puts the channels of a pixel together.
IntList channels_last(std::size_t rank);

}  // namespace tenon::detail
