// A transposed convolution as plain ones. The outputs that are a whole number of strides apart form
// a phase: they meet the same taps, and read neighbouring inputs. No inserted zero is multiplied.
#pragma once

#include <vector>

#include "kernels/window/window.hpp"

namespace tenon::kernels {

/// Part of a tensor, `offset` bytes past its first element.
struct Portion {
  Layout layout;
  std::ptrdiff_t offset = 0;
};

/// A plain convolution of the whole image with part of the filter, into part of the output.
struct Phase {
  Window window;
  Portion filter;
  Portion output;
};

/// Running them in order fills the output. In `transposed`, it is the inputs that are a stride
/// apart, and the output that is padded.
std::vector<Phase> phases_of(const Window& transposed, const Layout& filter, const Layout& output);

}  // namespace tenon::kernels
