// Resampling along any axes.
#pragma once

#include <optional>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/resize/sampling.hpp"
#include "tenon/scalar.hpp"

namespace tenon::kernels {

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

}  // namespace tenon::kernels
