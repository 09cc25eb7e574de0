// Comparing, classifying and choosing elements.
#pragma once

#include <concepts>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

// Comparisons give bools. NaN is unequal to everything, and complex numbers have no order.

/// `a == b`
Tensor equal(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor equal(const Operand& a, const Operand& b) { return equal(a, b, {}); }
/// `a != b`
Tensor not_equal(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor not_equal(const Operand& a, const Operand& b) {
  return not_equal(a, b, {});
}
/// `a < b`
Tensor less(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor less(const Operand& a, const Operand& b) { return less(a, b, {}); }
/// `a <= b`
Tensor less_equal(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor less_equal(const Operand& a, const Operand& b) {
  return less_equal(a, b, {});
}
/// `a > b`
Tensor greater(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor greater(const Operand& a, const Operand& b) {
  return greater(a, b, {});
}
/// `a >= b`
Tensor greater_equal(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor greater_equal(const Operand& a, const Operand& b) {
  return greater_equal(a, b, {});
}

/// How far apart `isclose` and `allclose` let two numbers be.
struct CloseOptions {
  /// The tolerance relative to the second operand.
  double rtol = 1e-5;
  /// The absolute tolerance.
  double atol = 1e-8;
  /// Whether NaN is close to NaN.
  bool equal_nan = false;
};

/// Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself. A tolerance
/// that is negative or NaN is an error.
Tensor isclose(const Operand& a, const Operand& b, const CloseOptions& options, const Output& out);
[[nodiscard]] inline Tensor isclose(const Operand& a, const Operand& b,
                                    const CloseOptions& options = {}) {
  return isclose(a, b, options, {});
}
/// The same, with the default options.
Tensor isclose(const Operand& a, const Operand& b, std::same_as<Output> auto const& out) {
  return isclose(a, b, {}, out);
}
/// Whether `isclose` holds everywhere; true for empty tensors.
[[nodiscard]] bool allclose(const Operand& a, const Operand& b, const CloseOptions& options = {});

struct EqualOptions {
  /// Whether NaN equals NaN.
  bool equal_nan = false;
};

/// Whether both have one shape, and equal elements.
[[nodiscard]] bool array_equal(const Tensor& a, const Tensor& b, const EqualOptions& options = {});

// Classification gives bools.

/// Whether the number, or either part of it, is NaN.
Tensor isnan(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor isnan(const Tensor& x) { return isnan(x, {}); }
/// Whether the number, or either part of it, is infinite.
Tensor isinf(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor isinf(const Tensor& x) { return isinf(x, {}); }
/// Whether the number, in both parts, is neither infinite nor NaN.
Tensor isfinite(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor isfinite(const Tensor& x) { return isfinite(x, {}); }
/// Whether the sign bit is set, as it is in -0.0.
Tensor signbit(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor signbit(const Tensor& x) { return signbit(x, {}); }

struct NanToNumOptions {
  double nan = 0;
  /// By default the greatest and the least finite value of the dtype.
  std::optional<double> posinf = {};
  std::optional<double> neginf = {};
};

/// Replaces NaN and the infinities, in each part of a complex number.
Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options, const Output& out);
[[nodiscard]] inline Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {}) {
  return nan_to_num(x, options, Output());
}

/// The greater of each pair, or the one that is not NaN.
Tensor fmax(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor fmax(const Operand& a, const Operand& b) {
  return fmax(a, b, Output());
}
/// The lesser of each pair, or the one that is not NaN.
Tensor fmin(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor fmin(const Operand& a, const Operand& b) {
  return fmin(a, b, Output());
}

// Order and choice. NaN propagates.

/// The greater of each pair.
Tensor maximum(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor maximum(const Operand& a, const Operand& b) {
  return maximum(a, b, {});
}
/// The lesser of each pair.
Tensor minimum(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor minimum(const Operand& a, const Operand& b) {
  return minimum(a, b, {});
}
/// `minimum(maximum(x, low), high)`
Tensor clamp(const Operand& x, const Operand& low, const Operand& high, const Output& out);
[[nodiscard]] inline Tensor clamp(const Operand& x, const Operand& low, const Operand& high) {
  return clamp(x, low, high, {});
}
/// `clamp`, under the name of the array API standard.
Tensor clip(const Operand& x, const Operand& low, const Operand& high, const Output& out);
[[nodiscard]] inline Tensor clip(const Operand& x, const Operand& low, const Operand& high) {
  return clip(x, low, high, Output());
}

/// The bounds of `clip`, either of which may be left out.
struct ClipOptions {
  std::optional<OwnedOperand> min = {};
  std::optional<OwnedOperand> max = {};
};

/// The same, with the bounds that are given: `clip(x, {.max = 6})`.
Tensor clip(const Tensor& x, const ClipOptions& bounds, const Output& out);
[[nodiscard]] inline Tensor clip(const Tensor& x, const ClipOptions& bounds = {}) {
  return clip(x, bounds, Output());
}
/// `a` where the bool `condition` holds and `b` elsewhere, bit for bit. Its row is `Op::Select`.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  return where(condition, a, b, {});
}

}  // namespace tenon
