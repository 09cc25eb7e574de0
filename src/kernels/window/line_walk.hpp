// Sliding windows, taken a whole line of taps at a time.
#pragma once

#include "kernels/window/window.hpp"

namespace tenon::kernels {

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
