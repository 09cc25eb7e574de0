// Elementwise math functions: within 4 ULP, with the special values and branch cuts of C. Bools and
// integers give f64.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Powers and logarithms.

/// e to the power of `x`.
Tensor exp(const Tensor& x, const Output& out = {});
/// `exp(x) - 1`, accurate near 0.
Tensor expm1(const Tensor& x, const Output& out = {});
/// The natural logarithm.
Tensor log(const Tensor& x, const Output& out = {});
/// `log(1 + x)`, accurate near 0.
Tensor log1p(const Tensor& x, const Output& out = {});
/// The logarithm in base 2, exact for powers of 2.
Tensor log2(const Tensor& x, const Output& out = {});
/// The logarithm in base 10, exact for powers of 10.
Tensor log10(const Tensor& x, const Output& out = {});
/// The square root.
Tensor sqrt(const Tensor& x, const Output& out = {});
/// `1 / sqrt(x)`
Tensor rsqrt(const Tensor& x, const Output& out = {});
/// The error function, of real numbers.
Tensor erf(const Tensor& x, const Output& out = {});
/// `log(exp(a) + exp(b))` of real numbers, without overflow. The terms of a result between -1 and
/// 1 can cancel, so there it is within 4 ULP of 1.
Tensor logaddexp(const Operand& a, const Operand& b, const Output& out = {});
/// `sqrt(a * a + b * b)` of real numbers, without early overflow or underflow.
Tensor hypot(const Operand& a, const Operand& b, const Output& out = {});

// Trigonometric functions. Angles are in radians.

/// The sine.
Tensor sin(const Tensor& x, const Output& out = {});
/// The cosine.
Tensor cos(const Tensor& x, const Output& out = {});
/// The tangent.
Tensor tan(const Tensor& x, const Output& out = {});
/// The inverse sine.
Tensor asin(const Tensor& x, const Output& out = {});
/// The inverse cosine.
Tensor acos(const Tensor& x, const Output& out = {});
/// The inverse tangent.
Tensor atan(const Tensor& x, const Output& out = {});
/// The angle of the real point (x, y), from -pi to pi.
Tensor atan2(const Operand& y, const Operand& x, const Output& out = {});
/// The argument of a complex number, from -pi to pi; 0 or pi for a real one, by its sign bit.
Tensor angle(const Tensor& x, const Output& out = {});

// Hyperbolic functions.

/// The hyperbolic sine.
Tensor sinh(const Tensor& x, const Output& out = {});
/// The hyperbolic cosine.
Tensor cosh(const Tensor& x, const Output& out = {});
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x, const Output& out = {});
/// The inverse hyperbolic sine.
Tensor asinh(const Tensor& x, const Output& out = {});
/// The inverse hyperbolic cosine.
Tensor acosh(const Tensor& x, const Output& out = {});
/// The inverse hyperbolic tangent.
Tensor atanh(const Tensor& x, const Output& out = {});

// NumPy's other names.

/// `asin`
inline Tensor arcsin(const Tensor& x, const Output& out = {}) {
  return asin(x, out);
}
/// `acos`
inline Tensor arccos(const Tensor& x, const Output& out = {}) {
  return acos(x, out);
}
/// `atan`
inline Tensor arctan(const Tensor& x, const Output& out = {}) {
  return atan(x, out);
}
/// `atan2`
inline Tensor arctan2(const Operand& y, const Operand& x, const Output& out = {}) {
  return atan2(y, x, out);
}
/// `asinh`
inline Tensor arcsinh(const Tensor& x, const Output& out = {}) {
  return asinh(x, out);
}
/// `acosh`
inline Tensor arccosh(const Tensor& x, const Output& out = {}) {
  return acosh(x, out);
}
/// `atanh`
inline Tensor arctanh(const Tensor& x, const Output& out = {}) {
  return atanh(x, out);
}

}  // namespace tenon
