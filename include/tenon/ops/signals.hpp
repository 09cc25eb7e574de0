// Differences, integrals, interpolation and filters of sampled signals.
#pragma once

#include <cstdint>
#include <numbers>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

struct DiffOptions {
  /// How many times over.
  std::int64_t n = 1;
  std::int64_t axis = -1;
  /// Joined to the ends first, in a fallback copy. A number stands for one slice.
  std::optional<OwnedOperand> prepend = {};
  std::optional<OwnedOperand> append = {};
};

/// Each element less the one before it; for bools, whether they differ.
Tensor diff(const Tensor& x, const DiffOptions& options, const Output& out);
[[nodiscard]] inline Tensor diff(const Tensor& x, const DiffOptions& options = {}) {
  return diff(x, options, Output());
}

struct GradientOptions {
  std::int64_t axis = -1;
  /// The distance between samples, or a vector of their coordinates.
  OwnedOperand spacing = 1;
  /// The order of the one-sided differences at the ends: 1 or 2.
  int edge_order = 1;
};

/// The derivative along an axis, by central differences. Bools and integers give f64.
Tensor gradient(const Tensor& x, const GradientOptions& options, const Output& out);
[[nodiscard]] inline Tensor gradient(const Tensor& x, const GradientOptions& options = {}) {
  return gradient(x, options, Output());
}

struct TrapezoidOptions {
  std::int64_t axis = -1;
  /// The distance between samples, or their coordinates: a vector, or a tensor that broadcasts.
  OwnedOperand spacing = 1;
};

/// The integral along an axis, by the trapezoidal rule. Bools and integers give f64.
Tensor trapezoid(const Tensor& y, const TrapezoidOptions& options, const Output& out);
[[nodiscard]] inline Tensor trapezoid(const Tensor& y, const TrapezoidOptions& options = {}) {
  return trapezoid(y, options, Output());
}

struct UnwrapOptions {
  std::int64_t axis = -1;
  double period = 2 * std::numbers::pi;
  /// Jumps smaller than this stay, as do all of up to half a period.
  double discont = 0;
};

/// Adds whole periods, so that neighbours differ by half a period at most. Bools and integers give
/// f64.
Tensor unwrap(const Tensor& x, const UnwrapOptions& options, const Output& out);
[[nodiscard]] inline Tensor unwrap(const Tensor& x, const UnwrapOptions& options = {}) {
  return unwrap(x, options, Output());
}

struct InterpOptions {
  /// The values before the first point and after the last. By default those of these points.
  std::optional<Scalar> left = {};
  std::optional<Scalar> right = {};
};

/// The piecewise linear function through the points `(xp, fp)`, at each `x`. `xp` may not descend.
/// It is computed in f64, and has the dtype in which the three meet, or f64 for integers.
Tensor interp(const Operand& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options,
              const Output& out);
[[nodiscard]] inline Tensor interp(const Operand& x, const Tensor& xp, const Tensor& fp,
                                   const InterpOptions& options = {}) {
  return interp(x, xp, fp, options, Output());
}

/// Which overlaps of two vectors count: every one, as many as the longer has elements, or only
/// the whole ones.
enum class Overlap : std::uint8_t { Full, Same, Valid };

/// The convolution of two vectors. 8-bit integers give i32.
Tensor convolve(const Tensor& a, const Tensor& b, Overlap mode, const Output& out);
[[nodiscard]] inline Tensor convolve(const Tensor& a, const Tensor& b,
                                     Overlap mode = Overlap::Full) {
  return convolve(a, b, mode, Output());
}
/// The sums of `a[n + k] * conj(b[n])`, for each lag `k`.
Tensor correlate(const Tensor& a, const Tensor& b, Overlap mode, const Output& out);
[[nodiscard]] inline Tensor correlate(const Tensor& a, const Tensor& b,
                                      Overlap mode = Overlap::Valid) {
  return correlate(a, b, mode, Output());
}

}  // namespace tenon
