// Elementwise operations on bits and on truth values.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Bitwise operations take integers and bools; shifts take integers.

/// `a & b`
Tensor bitwise_and(const Operand& a, const Operand& b, const Output& out = {});
/// `a | b`
Tensor bitwise_or(const Operand& a, const Operand& b, const Output& out = {});
/// `a ^ b`
Tensor bitwise_xor(const Operand& a, const Operand& b, const Output& out = {});
/// `~x`; logical not for bools.
Tensor bitwise_invert(const Tensor& x, const Output& out = {});
/// `x << count`. A count that is negative, or the width or more, gives 0.
Tensor bitwise_left_shift(const Operand& x, const Operand& count, const Output& out = {});
/// `x >> count`, keeping the sign. A count that is negative, or the width or more, gives 0 or -1.
Tensor bitwise_right_shift(const Operand& x, const Operand& count, const Output& out = {});

// Logical operations give bools. Whatever is not zero is true, NaN too.

/// Whether both are true.
Tensor logical_and(const Operand& a, const Operand& b, const Output& out = {});
/// Whether either is true.
Tensor logical_or(const Operand& a, const Operand& b, const Output& out = {});
/// Whether exactly one is true.
Tensor logical_xor(const Operand& a, const Operand& b, const Output& out = {});
/// Whether the element is zero.
Tensor logical_not(const Tensor& x, const Output& out = {});

// NumPy's other names.

/// `bitwise_invert`
inline Tensor invert(const Tensor& x, const Output& out = {}) {
  return bitwise_invert(x, out);
}
/// `bitwise_invert`
inline Tensor bitwise_not(const Tensor& x, const Output& out = {}) {
  return bitwise_invert(x, out);
}
/// `bitwise_left_shift`
inline Tensor left_shift(const Operand& x, const Operand& count, const Output& out = {}) {
  return bitwise_left_shift(x, count, out);
}
/// `bitwise_right_shift`
inline Tensor right_shift(const Operand& x, const Operand& count, const Output& out = {}) {
  return bitwise_right_shift(x, count, out);
}

}  // namespace tenon
