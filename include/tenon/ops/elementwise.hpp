// Elementwise operations. Operands broadcast and promote; docs/numerics.md has the edge cases.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Arithmetic. Integers wrap, and an integer divisor of zero is an error.

Tensor add(const Operand& a, const Operand& b, const Output& out = {});
Tensor sub(const Operand& a, const Operand& b, const Output& out = {});
Tensor mul(const Operand& a, const Operand& b, const Output& out = {});
/// Integers truncate, as in C++.
Tensor div(const Operand& a, const Operand& b, const Output& out = {});
/// The remainder of `div`: it has the sign of `a`.
Tensor rem(const Operand& a, const Operand& b, const Output& out = {});
/// The remainder of flooring division: it has the sign of `b`.
Tensor mod(const Operand& a, const Operand& b, const Output& out = {});
/// Exact for integers, where a negative exponent gives the truncated real result.
Tensor pow(const Operand& base, const Operand& exponent, const Output& out = {});
Tensor neg(const Tensor& x, const Output& out = {});
/// The complex conjugate; a real tensor's own values.
Tensor conj(const Tensor& x, const Output& out = {});
/// The magnitude, which is real for a complex tensor.
Tensor abs(const Tensor& x, const Output& out = {});
/// -1, 0, 1 or NaN; `x / abs(x)` for a complex tensor.
Tensor sign(const Tensor& x, const Output& out = {});

// Order and choice. NaN propagates.

Tensor maximum(const Operand& a, const Operand& b, const Output& out = {});
Tensor minimum(const Operand& a, const Operand& b, const Output& out = {});
/// `minimum(maximum(x, low), high)`
Tensor clamp(const Operand& x, const Operand& low, const Operand& high, const Output& out = {});
/// `a` where the bool `condition` holds and `b` elsewhere, bit for bit. Its row is `Op::Select`.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b, const Output& out = {});

// Comparisons give bools.

Tensor equal(const Operand& a, const Operand& b, const Output& out = {});
Tensor not_equal(const Operand& a, const Operand& b, const Output& out = {});
Tensor less(const Operand& a, const Operand& b, const Output& out = {});
Tensor less_equal(const Operand& a, const Operand& b, const Output& out = {});
Tensor greater(const Operand& a, const Operand& b, const Output& out = {});
Tensor greater_equal(const Operand& a, const Operand& b, const Output& out = {});

// Math functions, within 4 ULP. Bools and integers give f64.

Tensor exp(const Tensor& x, const Output& out = {});
/// `exp(x) - 1`, accurate near 0.
Tensor expm1(const Tensor& x, const Output& out = {});
Tensor log(const Tensor& x, const Output& out = {});
/// `log(1 + x)`, accurate near 0.
Tensor log1p(const Tensor& x, const Output& out = {});
Tensor sin(const Tensor& x, const Output& out = {});
Tensor cos(const Tensor& x, const Output& out = {});
Tensor tanh(const Tensor& x, const Output& out = {});
Tensor sqrt(const Tensor& x, const Output& out = {});
/// `1 / sqrt(x)`
Tensor rsqrt(const Tensor& x, const Output& out = {});
/// The error function.
Tensor erf(const Tensor& x, const Output& out = {});

// Activations.

/// `maximum(x, 0)`
Tensor relu(const Tensor& x, const Output& out = {});
/// `1 / (1 + exp(-x))`
Tensor sigmoid(const Tensor& x, const Output& out = {});

}  // namespace tenon
