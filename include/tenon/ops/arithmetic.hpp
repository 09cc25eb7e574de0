// Elementwise arithmetic and rounding.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Integers wrap, and an integer divisor of zero is an error.

/// `a + b`; logical or for bools.
Tensor add(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor add(const Operand& a, const Operand& b) { return add(a, b, {}); }
/// `a - b`
Tensor sub(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor sub(const Operand& a, const Operand& b) { return sub(a, b, {}); }
/// `a * b`; logical and for bools.
Tensor mul(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor mul(const Operand& a, const Operand& b) { return mul(a, b, {}); }
/// `a / b`. Integers truncate, as in C++.
Tensor div(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor div(const Operand& a, const Operand& b) { return div(a, b, {}); }
/// The remainder of `div`: it has the sign of `a`.
Tensor rem(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor rem(const Operand& a, const Operand& b) { return rem(a, b, {}); }
/// `a / b` as a float. Bools and integers give f64, so their divisor may be zero.
Tensor divide(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor divide(const Operand& a, const Operand& b) { return divide(a, b, {}); }
/// The quotient, rounded down.
Tensor floor_divide(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor floor_divide(const Operand& a, const Operand& b) {
  return floor_divide(a, b, {});
}
/// The remainder of `floor_divide`: it has the sign of `b`.
Tensor mod(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor mod(const Operand& a, const Operand& b) { return mod(a, b, {}); }
/// Exact for integers, where a negative exponent gives the truncated real result.
Tensor pow(const Operand& base, const Operand& exponent, const Output& out);
[[nodiscard]] inline Tensor pow(const Operand& base, const Operand& exponent) {
  return pow(base, exponent, {});
}
/// `-x`
Tensor neg(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor neg(const Tensor& x) { return neg(x, {}); }
/// `+x`: a copy of the values.
Tensor positive(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor positive(const Tensor& x) { return positive(x, {}); }
/// `x * x`
Tensor square(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor square(const Tensor& x) { return square(x, {}); }
/// `1 / x`. Bools and integers give f64.
Tensor reciprocal(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor reciprocal(const Tensor& x) { return reciprocal(x, {}); }
/// The complex conjugate; a real tensor's own values.
Tensor conj(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor conj(const Tensor& x) { return conj(x, {}); }
/// The magnitude, which is real for a complex tensor.
Tensor abs(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor abs(const Tensor& x) { return abs(x, {}); }
/// -1, 0, 1 or NaN; `x / abs(x)` for a complex tensor.
Tensor sign(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sign(const Tensor& x) { return sign(x, {}); }

/// `a * b + c` of real numbers, rounded once. Halves are computed in f32.
Tensor fma(const Operand& a, const Operand& b, const Operand& c, const Output& out);
[[nodiscard]] inline Tensor fma(const Operand& a, const Operand& b, const Operand& c) {
  return fma(a, b, c, Output());
}
/// The complex numbers of those parts. Halves give c64, and bools and integers c128.
Tensor make_complex(const Operand& real, const Operand& imag, const Output& out);
[[nodiscard]] inline Tensor make_complex(const Operand& real, const Operand& imag) {
  return make_complex(real, imag, Output());
}

// Rounding keeps the dtype, and the sign of a zero.

/// Rounds down.
Tensor floor(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor floor(const Tensor& x) { return floor(x, {}); }
/// Rounds up.
Tensor ceil(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor ceil(const Tensor& x) { return ceil(x, {}); }
/// Rounds toward zero.
Tensor trunc(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor trunc(const Tensor& x) { return trunc(x, {}); }
/// Rounds to the nearest whole number, and ties to the even one. Complex parts round separately.
Tensor round(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor round(const Tensor& x) { return round(x, {}); }
/// Rounds to that many decimal places, or to tens for -1. As in NumPy, a float is scaled, rounded
/// and scaled back.
Tensor round(const Tensor& x, std::int64_t decimals, const Output& out);
[[nodiscard]] Tensor round(const Tensor& x, std::integral auto decimals) {
  return round(x, decimals, Output());
}

// The parts of floats. Bools and integers give f64.

/// The magnitude of `a` with the sign bit of `b`.
Tensor copysign(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor copysign(const Operand& a, const Operand& b) {
  return copysign(a, b, {});
}
/// The neighbour of `a` in the direction of `b`, among the values of the result's dtype.
Tensor nextafter(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor nextafter(const Operand& a, const Operand& b) {
  return nextafter(a, b, {});
}

// The names of the array API standard.

/// `sub`
Tensor subtract(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor subtract(const Operand& a, const Operand& b) {
  return subtract(a, b, {});
}
/// `mul`
Tensor multiply(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor multiply(const Operand& a, const Operand& b) {
  return multiply(a, b, {});
}
/// `mod`: it floors, unlike `rem` and `std::remainder`.
Tensor remainder(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor remainder(const Operand& a, const Operand& b) {
  return remainder(a, b, {});
}
/// `neg`
Tensor negative(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor negative(const Tensor& x) { return negative(x, {}); }

// NumPy's other names.

/// `divide`
inline Tensor true_divide(const Operand& a, const Operand& b, const Output& out) {
  return divide(a, b, out);
}
[[nodiscard]] inline Tensor true_divide(const Operand& a, const Operand& b) {
  return true_divide(a, b, {});
}
/// `rem`
inline Tensor fmod(const Operand& a, const Operand& b, const Output& out) { return rem(a, b, out); }
[[nodiscard]] inline Tensor fmod(const Operand& a, const Operand& b) { return fmod(a, b, {}); }
/// `pow`
inline Tensor power(const Operand& base, const Operand& exponent, const Output& out) {
  return pow(base, exponent, out);
}
[[nodiscard]] inline Tensor power(const Operand& base, const Operand& exponent) {
  return power(base, exponent, {});
}
/// `abs`
inline Tensor absolute(const Tensor& x, const Output& out) { return abs(x, out); }
[[nodiscard]] inline Tensor absolute(const Tensor& x) { return absolute(x, {}); }
/// `conj`
inline Tensor conjugate(const Tensor& x, const Output& out) { return conj(x, out); }
[[nodiscard]] inline Tensor conjugate(const Tensor& x) { return conjugate(x, {}); }
/// `round`
inline Tensor rint(const Tensor& x, const Output& out) { return round(x, out); }
[[nodiscard]] inline Tensor rint(const Tensor& x) { return rint(x, {}); }

}  // namespace tenon
