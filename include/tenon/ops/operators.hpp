// C++ operators on tensors. Each is the function of the same meaning in elementwise.hpp.
#pragma once

#include <concepts>

#include "tenon/ops/elementwise.hpp"

namespace tenon {

/// Two operands of which one at least is a tensor, so that numbers and streams keep their own
/// operators.
template <class A, class B>
concept TensorOperands = (std::derived_from<A, Tensor> || std::derived_from<B, Tensor>) &&
                         std::convertible_to<A, Operand> && std::convertible_to<B, Operand>;

/// `add`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator+(const A& a, const B& b) {
  return tenon::add(a, b);
}
/// `sub`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator-(const A& a, const B& b) {
  return tenon::sub(a, b);
}
/// `mul`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator*(const A& a, const B& b) {
  return tenon::mul(a, b);
}
/// `div`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator/(const A& a, const B& b) {
  return tenon::div(a, b);
}
/// `rem`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator%(const A& a, const B& b) {
  return tenon::rem(a, b);
}
/// `bitwise_and`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator&(const A& a, const B& b) {
  return tenon::bitwise_and(a, b);
}
/// `bitwise_or`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator|(const A& a, const B& b) {
  return tenon::bitwise_or(a, b);
}
/// `bitwise_xor`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator^(const A& a, const B& b) {
  return tenon::bitwise_xor(a, b);
}
/// `bitwise_left_shift`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator<<(const A& a, const B& b) {
  return tenon::bitwise_left_shift(a, b);
}
/// `bitwise_right_shift`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator>>(const A& a, const B& b) {
  return tenon::bitwise_right_shift(a, b);
}
/// `equal`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator==(const A& a, const B& b) {
  return tenon::equal(a, b);
}
/// `not_equal`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator!=(const A& a, const B& b) {
  return tenon::not_equal(a, b);
}
/// `less`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator<(const A& a, const B& b) {
  return tenon::less(a, b);
}
/// `less_equal`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator<=(const A& a, const B& b) {
  return tenon::less_equal(a, b);
}
/// `greater`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator>(const A& a, const B& b) {
  return tenon::greater(a, b);
}
/// `greater_equal`
template <class A, TensorOperands<A> B>
[[nodiscard]] Tensor operator>=(const A& a, const B& b) {
  return tenon::greater_equal(a, b);
}

/// `neg`
[[nodiscard]] inline Tensor operator-(const Tensor& x) { return neg(x); }
/// `positive`
[[nodiscard]] inline Tensor operator+(const Tensor& x) { return positive(x); }
/// `bitwise_invert`
[[nodiscard]] inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
/// `logical_not`
[[nodiscard]] inline Tensor operator!(const Tensor& x) { return logical_not(x); }

// Compound assignment writes through the handle, so every view of the storage sees it.

/// `add`, in place.
inline Tensor operator+=(const Tensor& a, const Operand& b) { return add(a, b, into(a)); }
/// `sub`, in place.
inline Tensor operator-=(const Tensor& a, const Operand& b) { return sub(a, b, into(a)); }
/// `mul`, in place.
inline Tensor operator*=(const Tensor& a, const Operand& b) { return mul(a, b, into(a)); }
/// `div`, in place.
inline Tensor operator/=(const Tensor& a, const Operand& b) { return div(a, b, into(a)); }
/// `rem`, in place.
inline Tensor operator%=(const Tensor& a, const Operand& b) { return rem(a, b, into(a)); }
/// `bitwise_and`, in place.
inline Tensor operator&=(const Tensor& a, const Operand& b) { return bitwise_and(a, b, into(a)); }
/// `bitwise_or`, in place.
inline Tensor operator|=(const Tensor& a, const Operand& b) { return bitwise_or(a, b, into(a)); }
/// `bitwise_xor`, in place.
inline Tensor operator^=(const Tensor& a, const Operand& b) { return bitwise_xor(a, b, into(a)); }
/// `bitwise_left_shift`, in place.
inline Tensor operator<<=(const Tensor& a, const Operand& b) {
  return bitwise_left_shift(a, b, into(a));
}
/// `bitwise_right_shift`, in place.
inline Tensor operator>>=(const Tensor& a, const Operand& b) {
  return bitwise_right_shift(a, b, into(a));
}

}  // namespace tenon
