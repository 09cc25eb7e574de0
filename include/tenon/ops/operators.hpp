// C++ operators on tensors. Each is the function of the same meaning in elementwise.hpp.
#pragma once

#include <concepts>

#include "tenon/ops/elementwise.hpp"

namespace tenon {

/// Two operands of which one at least is a tensor, so that numbers keep their own operators.
template <class A, class B>
concept TensorOperands = (std::same_as<A, Tensor> || std::same_as<B, Tensor>) &&
                         std::convertible_to<A, Operand> && std::convertible_to<B, Operand>;

template <class A, TensorOperands<A> B>
Tensor operator+(const A& a, const B& b) {
  return tenon::add(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator-(const A& a, const B& b) {
  return tenon::sub(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator*(const A& a, const B& b) {
  return tenon::mul(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator/(const A& a, const B& b) {
  return tenon::div(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator%(const A& a, const B& b) {
  return tenon::rem(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator==(const A& a, const B& b) {
  return tenon::equal(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator!=(const A& a, const B& b) {
  return tenon::not_equal(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator<(const A& a, const B& b) {
  return tenon::less(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator<=(const A& a, const B& b) {
  return tenon::less_equal(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator>(const A& a, const B& b) {
  return tenon::greater(a, b);
}
template <class A, TensorOperands<A> B>
Tensor operator>=(const A& a, const B& b) {
  return tenon::greater_equal(a, b);
}

inline Tensor operator-(const Tensor& x) {
  return neg(x);
}

// Compound assignment writes through the handle, so every view of the storage sees it.

inline Tensor operator+=(const Tensor& a, const Operand& b) {
  return add(a, b, into(a));
}
inline Tensor operator-=(const Tensor& a, const Operand& b) {
  return sub(a, b, into(a));
}
inline Tensor operator*=(const Tensor& a, const Operand& b) {
  return mul(a, b, into(a));
}
inline Tensor operator/=(const Tensor& a, const Operand& b) {
  return div(a, b, into(a));
}
inline Tensor operator%=(const Tensor& a, const Operand& b) {
  return rem(a, b, into(a));
}

}  // namespace tenon
