#include "kernels/conv/phases.hpp"

#include <numeric>

#include "core/integer_math.hpp"

namespace tenon::kernels {
namespace {

/// Keeps every `step`th position along an axis, from `first` on.
void thin_out(Portion& part, std::size_t axis, int64_t first, int64_t step) {
  Layout& layout = part.layout;
  part.offset += first * layout.byte_stride(axis);
  layout.shape[axis] = divide_up(layout.shape[axis] - first, step);
  if (layout.shape[axis] > 1) layout.strides[axis] *= step;
}

/// Adds the phases into which the next spatial axis splits `whole`, unless they meet no tap.
void split(const Phase& whole, const WindowAxis& axis, std::vector<Phase>& phases) {
  const std::size_t position = whole.window.size() + 2;
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  for (int64_t tap = 0; tap < std::min(tap_step, axis.kernel); ++tap) {
    const int64_t reach = axis.position(0, tap);
    const int64_t first_output = ((reach % axis.stride) + axis.stride) % axis.stride;
    if (first_output >= axis.output) continue;
    Phase& phase = phases.emplace_back(whole);
    thin_out(phase.filter, position, tap, tap_step);
    thin_out(phase.output, position, first_output, axis.stride);
    // A later tap reaches the same output from an earlier input, so the window runs backwards.
    phase.window.push_back({.input = axis.input,
                            .output = phase.output.layout.shape[position],
                            .kernel = phase.filter.layout.shape[position],
                            .stride = 1,
                            .dilation = -axis.dilation / common,
                            .pad_before = (reach - first_output) / axis.stride,
                            .pad_after = 0});
  }
}

/// A phase of all outputs and no taps, which writes the bias alone.
Phase background(Window window, Layout filter, const Layout& output) {
  window.back().kernel = 0;
  filter.shape.back() = 0;
  return {std::move(window), {std::move(filter)}, {output}};
}

}  // namespace

std::vector<Phase> phases_of(const Window& transposed, const Layout& filter, const Layout& output) {
  std::vector<Phase> phases{{.window = {}, .filter = {filter}, .output = {output}}};
  for (const WindowAxis& axis : transposed) {
    std::vector<Phase> finer;
    for (const Phase& phase : phases) split(phase, axis, finer);
    phases = std::move(finer);
  }
  int64_t covered = 0;
  for (const Phase& phase : phases) covered += phase.output.layout.shape.numel();
  if (covered < output.shape.numel()) {
    phases.insert(phases.begin(), background(transposed, filter, output));
  }
  return phases;
}

}  // namespace tenon::kernels
