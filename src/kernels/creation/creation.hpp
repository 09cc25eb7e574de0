// Tensors made from numbers: arange, linspace and eye.
#pragma once

#include <complex>
#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// Element i is `start + i * step + floor(i * remainder / divisor)`, modulo 2^64.
struct WholeRamp {
  std::uint64_t start;
  std::uint64_t step;
  /// Less than the divisor.
  std::uint64_t remainder = 0;
  std::uint64_t divisor = 1;
};

/// Element i is `(start / scale + i * step) * scale`, in f64, and rounded down for an integer.
struct RealRamp {
  std::complex<double> start;
  std::complex<double> step;
  /// 2 where the distance between the ends would overflow.
  double scale = 1;
  /// If set, the last element, unless that is also the first.
  std::optional<std::complex<double>> last = {};
};

/// Each writes the elements of a range.
struct RampKernels {
  /// In the dtype itself. Only an integer dtype has one.
  void (*whole)(const WholeRamp& ramp, Range range, void* out);
  /// In f64, with two parts for a complex dtype.
  void (*real)(const RealRamp& ramp, Range range, double* out);
};

RampKernels ramp_kernels(Op op, DType dtype);

StepPointer prepare_ramp(const Capability& row, const WholeRamp& ramp, const Layout& output);
StepPointer prepare_ramp(const Capability& row, const RealRamp& ramp, const Layout& output);

/// A matrix with ones on a diagonal.
/// A positive `offset` is above the main diagonal.
StepPointer prepare_eye(int64_t offset, const Layout& output);

}  // namespace tenon::kernels
