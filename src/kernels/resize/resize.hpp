// Resampling along any axes.
#pragma once

#include <optional>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "tenon/scalar.hpp"

namespace tenon::kernels {

/// Each output is the weighted sum of `taps` neighbouring inputs, where the edges repeat.
struct Sampling {
  int64_t input = 1;
  int64_t taps = 1;
  /// For each output, the input of its first tap. It may lie past an edge.
  std::vector<int64_t> starts = {0};
  /// For each output, those of its taps.
  std::vector<double> weights = {1};
  /// The other outputs take the fill value.
  Range inside = {.first = 0, .count = 1};

  int64_t outputs() const { return std::ssize(starts); }
  bool is_inside(int64_t output) const { return output >= inside.first && output < inside.end(); }
  int64_t source(int64_t output, int64_t tap) const {
    return std::clamp<int64_t>(starts[output] + tap, 0, input - 1);
  }
  double weight(int64_t output, int64_t tap) const { return weights[(output * taps) + tap]; }
};

struct Resizing {
  /// One for each axis. An axis without one stays as it is.
  std::vector<std::optional<Sampling>> axes;
  Scalar fill;
  /// Integers saturate to its range. It is narrower than the output where that is a fallback copy.
  DType result;

  bool only_picks() const {
    return std::ranges::all_of(axes, [](const auto& axis) { return !axis || axis->taps == 1; });
  }
};

/// The axes by their part in the work.
struct ResizeRoles {
  IntList outer;
  /// One axis, or none.
  IntList line;
  IntList channels;
};

/// The input and the output have one dtype. If every output has one tap, its bits are kept.
StepPointer prepare_resize(Resizing resizing, const Layout& input, const Layout& output);

/// Resizing that reads and writes images where they lie.
/// For nearest and linear resizing of f32 along one axis or two that are neighbours in memory,
/// where either channels or lines are contiguous. Null for any other resizing.
StepPointer prepare_direct_resize(const Resizing& resizing, const ResizeRoles& roles,
                                  const Layout& input, const Layout& output);

}  // namespace tenon::kernels
