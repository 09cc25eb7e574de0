#include "kernels/window/window.hpp"

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"

namespace tenon::kernels {
namespace {

/// The outputs that read no padding, at the tap where the first reads position `start`.
Range outputs_inside(const WindowAxis& axis, int64_t start) {
  const int64_t first = divide_up(std::max<int64_t>(-start, 0), axis.stride);
  const int64_t end = divide_up(std::max<int64_t>(axis.input - start, 0), axis.stride);
  return {first, std::min(end, axis.output) - first};
}

}  // namespace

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

/// Finds the input plane that a plane of outputs reads at a plane of taps; false if it is padding.
bool WindowWalk::find_plane(int64_t plane, int64_t tap_plane, std::ptrdiff_t& offset) const {
  offset = 0;
  for (int64_t index = std::ssize(window_) - 3; index >= 0; --index) {
    const WindowAxis& axis = window_[index];
    const int64_t position = axis.position(plane % axis.output, tap_plane % axis.kernel);
    if (position < 0 || position >= axis.input) return false;
    offset += position * image_.byte_stride(index + 2);
    plane /= axis.output;
    tap_plane /= axis.kernel;
  }
  offset += plane * image_.byte_stride(0);
  return true;
}

void WindowWalk::for_each_run(const Range& pixels, const Range& taps,
                              FunctionRef<void(const WindowRun&)> visit) const {
  if (pixels.count == 0) return;
  const WindowAxis& last = window_.back();
  const bool has_lines = window_.size() > 1;
  const WindowAxis down = has_lines ? window_[window_.size() - 2] : WindowAxis{1, 1, 1, 1, 1, 0, 0};
  const std::ptrdiff_t line_pitch = has_lines ? image_.byte_stride(image_.rank() - 2) : 0;
  const std::ptrdiff_t input_pitch = image_.byte_stride(image_.rank() - 1);
  const int64_t first_line = pixels.first / last.output;
  const int64_t end_line = divide_up(pixels.end(), last.output);
  const int64_t first_plane = first_line / down.output;
  for (int64_t tap = taps.first; tap < taps.end(); ++tap) {
    // A window may have billions of taps in its padding.
    if (tap % 256 == 255) detail::check_stop();
    const int64_t start = last.position(0, tap % last.kernel);
    const Range inside = outputs_inside(last, start);
    const int64_t tap_line = tap / last.kernel % down.kernel;
    const int64_t tap_plane = tap / last.kernel / down.kernel;
    // The lines of a plane follow one another without a division, which short lines would wait for.
    for (int64_t plane = first_plane; plane * down.output < end_line; ++plane) {
      std::ptrdiff_t offset = 0;
      if (!find_plane(plane, tap_plane, offset)) continue;
      const int64_t top = plane * down.output;
      const int64_t bottom = std::min(top + down.output, end_line);
      for (int64_t line = std::max(top, first_line); line < bottom; ++line) {
        const int64_t position = down.position(line - top, tap_line);
        const int64_t before = (line * last.output) - pixels.first;
        const int64_t first = std::max(inside.first, -before);
        const int64_t end = std::min(inside.end(), pixels.count - before);
        if (first >= end || position < 0 || position >= down.input) continue;
        visit({.tap = tap - taps.first,
               .pixels = {.first = before + first, .count = end - first},
               .offset = offset + (position * line_pitch) +
                         ((start + (first * last.stride)) * input_pitch)});
      }
    }
  }
}

}  // namespace tenon::kernels
