#include "tenon/ops/bitwise.hpp"

#include "ops/elementwise/elementwise.hpp"

namespace tenon {
namespace {

using namespace detail;

/// Only the truth of a number matters, so it need not fit the dtype of the tensor beside it.
Operand truth_of(const Operand& x) {
  return x.tensor() != nullptr ? x : Operand(x.scalar().to<bool>());
}

Tensor logical(Op op, const Operand& a, const Operand& b, const Output& out) {
  return binary(op, truth_of(a), truth_of(b), out);
}

}  // namespace

Tensor bitwise_and(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::BitwiseAnd, a, b, out);
}
Tensor bitwise_or(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::BitwiseOr, a, b, out);
}
Tensor bitwise_xor(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::BitwiseXor, a, b, out);
}
Tensor bitwise_invert(const Tensor& x, const Output& out) {
  return unary(Op::BitwiseInvert, x, out);
}
Tensor bitwise_left_shift(const Operand& x, const Operand& count, const Output& out) {
  return binary(Op::BitwiseLeftShift, x, count, out);
}
Tensor bitwise_right_shift(const Operand& x, const Operand& count, const Output& out) {
  return binary(Op::BitwiseRightShift, x, count, out);
}

Tensor logical_and(const Operand& a, const Operand& b, const Output& out) {
  return logical(Op::LogicalAnd, a, b, out);
}
Tensor logical_or(const Operand& a, const Operand& b, const Output& out) {
  return logical(Op::LogicalOr, a, b, out);
}
Tensor logical_xor(const Operand& a, const Operand& b, const Output& out) {
  return logical(Op::LogicalXor, a, b, out);
}
Tensor logical_not(const Tensor& x, const Output& out) {
  return unary(Op::LogicalNot, x, out);
}

}  // namespace tenon
