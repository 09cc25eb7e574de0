// Sliding windows over the spatial axes of an image, for convolution and pooling.
#pragma once

#include <utility>
#include <vector>

#include "core/function_ref.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;

  /// The input position that an output reads at a kernel position. It may be in the padding.
  int64_t position(int64_t output_index, int64_t tap) const {
    return (output_index * stride) + (tap * dilation) - pad_before;
  }
};

using Window = std::vector<WindowAxis>;

/// The batch axis and the spatial ones: all that tell the pixels of an image apart.
IntList pixel_axes(std::size_t rank);

/// Output pixels that are neighbours in a line and, at one tap, all read inside the image.
struct WindowRun {
  /// Counted from the first of those asked for.
  int64_t tap;
  Range pixels;
  /// Of the first one's input, in bytes from the start of the image.
  std::ptrdiff_t offset;
};

/// Pixels are numbered in row-major order over the batch and the output's spatial axes, and taps
/// in row-major order over the kernel.
class WindowWalk {
 public:
  WindowWalk(Window window, Layout image);

  const Window& window() const { return window_; }
  int64_t taps() const { return taps_; }
  /// The bytes between the inputs of neighbours in a run.
  std::ptrdiff_t pixel_pitch() const;
  std::ptrdiff_t channel_pitch() const { return image_.byte_stride(1); }

  /// Visits the runs that cover the pixels at the taps. What reads padding is left out.
  void for_each_run(const Range& pixels, const Range& taps,
                    FunctionRef<void(const WindowRun&)> visit) const;

 private:
  bool find_plane(int64_t plane, int64_t tap_plane, std::ptrdiff_t& offset) const;

  Window window_;
  Layout image_;
  int64_t taps_ = 1;
};

/// A walk whose taps are the lines of the kernel. A run is all that is asked for of one line of
/// outputs, and its offset is that of the start of the input line.
inline WindowWalk line_walk(Window window, Layout image) {
  const int64_t outputs = window.back().output;
  window.back() = {.input = outputs,
                   .output = outputs,
                   .kernel = 1,
                   .stride = 1,
                   .dilation = 1,
                   .pad_before = 0,
                   .pad_after = 0};
  image.strides.back() = 0;
  return {std::move(window), std::move(image)};
}

}  // namespace tenon::kernels
