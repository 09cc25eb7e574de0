// Elementwise arithmetic and rounding.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Integers wrap, and an integer divisor of zero is an error.

/// `a + b`; logical or for bools.
Tensor add(const Operand& a, const Operand& b, const Output& out = {});
/// `a - b`
Tensor sub(const Operand& a, const Operand& b, const Output& out = {});
/// `a * b`; logical and for bools.
Tensor mul(const Operand& a, const Operand& b, const Output& out = {});
/// `a / b`. Integers truncate, as in C++.
Tensor div(const Operand& a, const Operand& b, const Output& out = {});
/// The remainder of `div`: it has the sign of `a`.
Tensor rem(const Operand& a, const Operand& b, const Output& out = {});
/// `a / b` as a float. Bools and integers give f64, so their divisor may be zero.
Tensor divide(const Operand& a, const Operand& b, const Output& out = {});
/// The quotient, rounded down.
Tensor floor_divide(const Operand& a, const Operand& b, const Output& out = {});
/// The remainder of `floor_divide`: it has the sign of `b`.
Tensor mod(const Operand& a, const Operand& b, const Output& out = {});
/// Exact for integers, where a negative exponent gives the truncated real result.
Tensor pow(const Operand& base, const Operand& exponent, const Output& out = {});
/// `-x`
Tensor neg(const Tensor& x, const Output& out = {});
/// `+x`: a copy of the values.
Tensor positive(const Tensor& x, const Output& out = {});
/// `x * x`
Tensor square(const Tensor& x, const Output& out = {});
/// `1 / x`. Bools and integers give f64.
Tensor reciprocal(const Tensor& x, const Output& out = {});
/// The complex conjugate; a real tensor's own values.
Tensor conj(const Tensor& x, const Output& out = {});
/// The magnitude, which is real for a complex tensor.
Tensor abs(const Tensor& x, const Output& out = {});
/// -1, 0, 1 or NaN; `x / abs(x)` for a complex tensor.
Tensor sign(const Tensor& x, const Output& out = {});

// Rounding keeps the dtype, and the sign of a zero.

/// Rounds down.
Tensor floor(const Tensor& x, const Output& out = {});
/// Rounds up.
Tensor ceil(const Tensor& x, const Output& out = {});
/// Rounds toward zero.
Tensor trunc(const Tensor& x, const Output& out = {});
/// Rounds to the nearest whole number, and ties to the even one. Complex parts round separately.
Tensor round(const Tensor& x, const Output& out = {});

// The parts of floats. Bools and integers give f64.

/// The magnitude of `a` with the sign bit of `b`.
Tensor copysign(const Operand& a, const Operand& b, const Output& out = {});
/// The neighbour of `a` in the direction of `b`, among the values of the result's dtype.
Tensor nextafter(const Operand& a, const Operand& b, const Output& out = {});

// The names of the array API standard.

/// `sub`
Tensor subtract(const Operand& a, const Operand& b, const Output& out = {});
/// `mul`
Tensor multiply(const Operand& a, const Operand& b, const Output& out = {});
/// `mod`: it floors, unlike `rem` and `std::remainder`.
Tensor remainder(const Operand& a, const Operand& b, const Output& out = {});
/// `neg`
Tensor negative(const Tensor& x, const Output& out = {});

// NumPy's other names.

/// `divide`
inline Tensor true_divide(const Operand& a, const Operand& b, const Output& out = {}) {
  return divide(a, b, out);
}
/// `rem`
inline Tensor fmod(const Operand& a, const Operand& b, const Output& out = {}) {
  return rem(a, b, out);
}
/// `pow`
inline Tensor power(const Operand& base, const Operand& exponent, const Output& out = {}) {
  return pow(base, exponent, out);
}
/// `abs`
inline Tensor absolute(const Tensor& x, const Output& out = {}) {
  return abs(x, out);
}
/// `conj`
inline Tensor conjugate(const Tensor& x, const Output& out = {}) {
  return conj(x, out);
}
/// `round`
inline Tensor rint(const Tensor& x, const Output& out = {}) {
  return round(x, out);
}

}  // namespace tenon
