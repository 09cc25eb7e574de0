// The sliding products of a vector with a shorter one.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Element `i` of the result sums `signal[first + i + k] * taps[k]`, wherever the signal has one.
struct Correlation {
  const Layout& signal;
  const Layout& taps;
  int64_t first;
  bool conjugates_signal;
  bool conjugates_taps;
};

StepPointer prepare_correlation(const Capability& row, const Correlation& correlation,
                                const Layout& output);

/// Adds `window[i + k] * taps[k]` to each `sums[i]`. All are real.
struct CorrelationTile {
  /// `sums` and `window` have room for this many more, and the window has zeros there.
  static constexpr int64_t slack = 128;

  const std::byte* window;
  /// The part of the window that the signal fills. The rest is zeros, which count for nothing.
  Range known;
  const std::byte* taps;
  int64_t tap_count;
  std::byte* sums;
  int64_t count;
};

using CorrelationKernel = void (*)(const CorrelationTile&);

/// For i32, i64, f32 or f64.
CorrelationKernel correlation_kernel(DType dtype);

}  // namespace tenon::kernels
