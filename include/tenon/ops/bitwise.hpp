// Elementwise operations on bits and on truth values.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

// Bitwise operations take integers and bools; shifts take integers.

/// `a & b`
Tensor bitwise_and(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor bitwise_and(const Operand& a, const Operand& b) {
  return bitwise_and(a, b, {});
}
/// `a | b`
Tensor bitwise_or(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor bitwise_or(const Operand& a, const Operand& b) {
  return bitwise_or(a, b, {});
}
/// `a ^ b`
Tensor bitwise_xor(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor bitwise_xor(const Operand& a, const Operand& b) {
  return bitwise_xor(a, b, {});
}
/// `~x`; logical not for bools.
Tensor bitwise_invert(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor bitwise_invert(const Tensor& x) { return bitwise_invert(x, {}); }
/// `x << count`. A count that is negative, or the width or more, gives 0.
Tensor bitwise_left_shift(const Operand& x, const Operand& count, const Output& out);
[[nodiscard]] inline Tensor bitwise_left_shift(const Operand& x, const Operand& count) {
  return bitwise_left_shift(x, count, {});
}
/// `x >> count`, keeping the sign. A count that is negative, or the width or more, gives 0 or -1.
Tensor bitwise_right_shift(const Operand& x, const Operand& count, const Output& out);
[[nodiscard]] inline Tensor bitwise_right_shift(const Operand& x, const Operand& count) {
  return bitwise_right_shift(x, count, {});
}

// Logical operations give bools. Whatever is not zero is true, NaN too.

/// Whether both are true.
Tensor logical_and(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor logical_and(const Operand& a, const Operand& b) {
  return logical_and(a, b, {});
}
/// Whether either is true.
Tensor logical_or(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor logical_or(const Operand& a, const Operand& b) {
  return logical_or(a, b, {});
}
/// Whether exactly one is true.
Tensor logical_xor(const Operand& a, const Operand& b, const Output& out);
[[nodiscard]] inline Tensor logical_xor(const Operand& a, const Operand& b) {
  return logical_xor(a, b, {});
}
/// Whether the element is zero.
Tensor logical_not(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor logical_not(const Tensor& x) { return logical_not(x, {}); }

// NumPy's other names.

/// `bitwise_invert`
inline Tensor invert(const Tensor& x, const Output& out) { return bitwise_invert(x, out); }
[[nodiscard]] inline Tensor invert(const Tensor& x) { return invert(x, {}); }
/// `bitwise_invert`
inline Tensor bitwise_not(const Tensor& x, const Output& out) { return bitwise_invert(x, out); }
[[nodiscard]] inline Tensor bitwise_not(const Tensor& x) { return bitwise_not(x, {}); }
/// `bitwise_left_shift`
inline Tensor left_shift(const Operand& x, const Operand& count, const Output& out) {
  return bitwise_left_shift(x, count, out);
}
[[nodiscard]] inline Tensor left_shift(const Operand& x, const Operand& count) {
  return left_shift(x, count, {});
}
/// `bitwise_right_shift`
inline Tensor right_shift(const Operand& x, const Operand& count, const Output& out) {
  return bitwise_right_shift(x, count, out);
}
[[nodiscard]] inline Tensor right_shift(const Operand& x, const Operand& count) {
  return right_shift(x, count, {});
}

}  // namespace tenon
