#include "kernels/window/window.hpp"

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"

namespace tenon::kernels {

IntList pixel_axes(std::size_t rank) {
  IntList axes{0};
  for (std::size_t axis = 2; axis < rank; ++axis) axes.push_back(static_cast<int64_t>(axis));
  return axes;
}

WindowWalk::WindowWalk(Window window, Layout image)
    : window_(std::move(window)), image_(std::move(image)) {
  for (const WindowAxis& axis : window_) taps_ = checked_multiply(taps_, axis.kernel);
}

std::ptrdiff_t WindowWalk::pixel_pitch() const {
  return window_.back().stride * image_.byte_stride(image_.rank() - 1);
}

/// Finds the input line that a line of outputs reads at a line of taps; false if it is padding.
bool WindowWalk::find_line(int64_t line, int64_t tap_line, std::ptrdiff_t& offset) const {
  offset = 0;
  for (std::size_t index = window_.size() - 1; index-- > 0;) {
    const WindowAxis& axis = window_[index];
    const int64_t position = axis.position(line % axis.output, tap_line % axis.kernel);
    if (position < 0 || position >= axis.input) return false;
    offset += position * image_.byte_stride(index + 2);
    line /= axis.output;
    tap_line /= axis.kernel;
  }
  offset += line * image_.byte_stride(0);
  return true;
}

void WindowWalk::for_each_run(const Range& pixels, const Range& taps,
                              FunctionRef<void(const WindowRun&)> visit) const {
  const WindowAxis& last = window_.back();
  const std::ptrdiff_t input_pitch = image_.byte_stride(image_.rank() - 1);
  for (int64_t tap = taps.first; tap < taps.end(); ++tap) {
    // A window may have billions of taps in its padding.
    if (tap % 256 == 255) detail::check_stop();
    const int64_t start = last.position(0, tap % last.kernel);
    const int64_t first_inside = divide_up(std::max<int64_t>(-start, 0), last.stride);
    const int64_t end_inside =
        std::min(divide_up(std::max<int64_t>(last.input - start, 0), last.stride), last.output);
    for (int64_t line = pixels.first / last.output; line * last.output < pixels.end(); ++line) {
      const int64_t line_start = line * last.output;
      const int64_t first = std::max(first_inside, pixels.first - line_start);
      const int64_t end = std::min(end_inside, pixels.end() - line_start);
      std::ptrdiff_t offset = 0;
      if (first >= end || !find_line(line, tap / last.kernel, offset)) continue;
      visit({.tap = tap - taps.first,
             .pixels = {.first = line_start + first - pixels.first, .count = end - first},
             .offset = offset + ((start + (first * last.stride)) * input_pitch)});
    }
  }
}

}  // namespace tenon::kernels
