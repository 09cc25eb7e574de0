// Elementwise math functions: within 4 ULP, with the special values and branch cuts of C. Bools and
// integers give f64.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Powers and logarithms.

/// e to the power of `x`.
Tensor exp(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor exp(const Tensor& x) { return exp(x, {}); }
/// 2 to the power of `x`, exact for whole numbers.
Tensor exp2(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor exp2(const Tensor& x) { return exp2(x, Output()); }
/// `exp(x) - 1`, accurate near 0.
Tensor expm1(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor expm1(const Tensor& x) { return expm1(x, {}); }
/// The natural logarithm.
Tensor log(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor log(const Tensor& x) { return log(x, {}); }
/// `log(1 + x)`, accurate near 0.
Tensor log1p(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor log1p(const Tensor& x) { return log1p(x, {}); }
/// The logarithm in base 2, exact for powers of 2.
Tensor log2(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor log2(const Tensor& x) { return log2(x, {}); }
/// The logarithm in base 10, exact for powers of 10.
Tensor log10(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor log10(const Tensor& x) { return log10(x, {}); }
/// The square root.
Tensor sqrt(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sqrt(const Tensor& x) { return sqrt(x, {}); }
/// The real cube root.
Tensor cbrt(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor cbrt(const Tensor& x) { return cbrt(x, Output()); }
/// `1 / sqrt(x)`
Tensor rsqrt(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor rsqrt(const Tensor& x) { return rsqrt(x, {}); }
/// The error function, of real numbers.
Tensor erf(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor erf(const Tensor& x) { return erf(x, {}); }
/// `1 - erf(x)`, accurate far into the tail.
Tensor erfc(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor erfc(const Tensor& x) { return erfc(x, Output()); }
/// The inverse of `erf`.
Tensor erfinv(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor erfinv(const Tensor& x) { return erfinv(x, Output()); }
/// The logarithm of the magnitude of the gamma function, of real numbers.
Tensor lgamma(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor lgamma(const Tensor& x) { return lgamma(x, Output()); }
/// `log(exp(a) + exp(b))` of real numbers, without overflow. The terms of a result between -1 and
/// 1 can cancel, so there it is within 4 ULP of 1.
Tensor logaddexp(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor logaddexp(const Operand& a, const Operand& b) {
  return logaddexp(a, b, {});
}
/// `sqrt(a * a + b * b)` of real numbers, without early overflow or underflow.
Tensor hypot(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor hypot(const Operand& a, const Operand& b) { return hypot(a, b, {}); }

// Trigonometric functions. Angles are in radians.

/// The sine.
Tensor sin(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sin(const Tensor& x) { return sin(x, {}); }
/// The cosine.
Tensor cos(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor cos(const Tensor& x) { return cos(x, {}); }
/// The tangent.
Tensor tan(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor tan(const Tensor& x) { return tan(x, {}); }
/// `sin(pi * x) / (pi * x)`, and 1 at 0.
Tensor sinc(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sinc(const Tensor& x) { return sinc(x, Output()); }
/// The inverse sine.
Tensor asin(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor asin(const Tensor& x) { return asin(x, {}); }
/// The inverse cosine.
Tensor acos(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor acos(const Tensor& x) { return acos(x, {}); }
/// The inverse tangent.
Tensor atan(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor atan(const Tensor& x) { return atan(x, {}); }
/// The angle of the real point (x, y), from -pi to pi.
Tensor atan2(const Operand& y, const Operand& x, const Output& out);
[[nodiscard]] inline Tensor atan2(const Operand& y, const Operand& x) { return atan2(y, x, {}); }
/// The argument of a complex number, from -pi to pi; 0 or pi for a real one, by its sign bit.
Tensor angle(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor angle(const Tensor& x) { return angle(x, {}); }

// Hyperbolic functions.

/// The hyperbolic sine.
Tensor sinh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sinh(const Tensor& x) { return sinh(x, {}); }
/// The hyperbolic cosine.
Tensor cosh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor cosh(const Tensor& x) { return cosh(x, {}); }
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor tanh(const Tensor& x) { return tanh(x, {}); }
/// The inverse hyperbolic sine.
Tensor asinh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor asinh(const Tensor& x) { return asinh(x, {}); }
/// The inverse hyperbolic cosine.
Tensor acosh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor acosh(const Tensor& x) { return acosh(x, {}); }
/// The inverse hyperbolic tangent.
Tensor atanh(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor atanh(const Tensor& x) { return atanh(x, {}); }

// NumPy's other names.

/// `asin`
inline Tensor arcsin(const Tensor& x, const Output& out) { return asin(x, out); }
[[nodiscard]] inline Tensor arcsin(const Tensor& x) { return arcsin(x, {}); }
/// `acos`
inline Tensor arccos(const Tensor& x, const Output& out) { return acos(x, out); }
[[nodiscard]] inline Tensor arccos(const Tensor& x) { return arccos(x, {}); }
/// `atan`
inline Tensor arctan(const Tensor& x, const Output& out) { return atan(x, out); }
[[nodiscard]] inline Tensor arctan(const Tensor& x) { return arctan(x, {}); }
/// `atan2`
inline Tensor arctan2(const Operand& y, const Operand& x, const Output& out) {
  return atan2(y, x, out);
}
[[nodiscard]] inline Tensor arctan2(const Operand& y, const Operand& x) {
  return arctan2(y, x, {});
}
/// `asinh`
inline Tensor arcsinh(const Tensor& x, const Output& out) { return asinh(x, out); }
[[nodiscard]] inline Tensor arcsinh(const Tensor& x) { return arcsinh(x, {}); }
/// `acosh`
inline Tensor arccosh(const Tensor& x, const Output& out) { return acosh(x, out); }
[[nodiscard]] inline Tensor arccosh(const Tensor& x) { return arccosh(x, {}); }
/// `atanh`
inline Tensor arctanh(const Tensor& x, const Output& out) { return atanh(x, out); }
[[nodiscard]] inline Tensor arctanh(const Tensor& x) { return arctanh(x, {}); }

}  // namespace tenon
