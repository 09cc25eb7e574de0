#include "tenon/ops/arithmetic.hpp"

#include <cmath>

#include "ops/elementwise/direct_elementwise.hpp"
#include "tenon/capabilities/rule.hpp"
#include "tenon/dtype_limits.hpp"
#include "tenon/ops/bitwise.hpp"

namespace tenon {
using namespace detail;

Tensor add(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Add, a, b, out);
}
Tensor sub(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Sub, a, b, out);
}
Tensor mul(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Mul, a, b, out);
}
Tensor div(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Div, a, b, out);
}
Tensor rem(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Rem, a, b, out);
}
Tensor divide(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Divide, a, b, out);
}
Tensor floor_divide(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::FloorDivide, a, b, out);
}
Tensor mod(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Mod, a, b, out);
}
Tensor pow(const Operand& base, const Operand& exponent, const Output& out) {
  // These are rounded once, which no general power can be.
  const Tensor* x = base.tensor();
  if (x != nullptr && dtypes::floats.contains(x->dtype()) && exponent.tensor() == nullptr &&
      !is_complex(exponent.scalar().dtype())) {
    if (exponent.scalar().to<double>() == 2) return unary({"pow", Op::Square}, *x, out);
    if (exponent.scalar().to<double>() == -1) return unary({"pow", Op::Reciprocal}, *x, out);
  }
  return binary(Op::Pow, base, exponent, out);
}
Tensor neg(const Tensor& x, const Output& out) {
  return unary(Op::Neg, x, out);
}
Tensor positive(const Tensor& x, const Output& out) {
  return unary({"positive", Op::Neg, Form::Variant}, x, out);
}
Tensor square(const Tensor& x, const Output& out) {
  return unary(Op::Square, x, out);
}
Tensor reciprocal(const Tensor& x, const Output& out) {
  return unary(Op::Reciprocal, x, out);
}
Tensor conj(const Tensor& x, const Output& out) {
  return unary(Op::Conj, x, out);
}
Tensor abs(const Tensor& x, const Output& out) {
  return unary(Op::Abs, x, out);
}
Tensor sign(const Tensor& x, const Output& out) {
  return unary(Op::Sign, x, out);
}
Tensor fma(const Operand& a, const Operand& b, const Operand& c, const Output& out) {
  if (const DirectElementwise<3> call(Op::Fma, {&a, &b, &c}, out); call.is_possible())
    return call.run();
  const DType dtype = common_dtype("fma", std::array{a, b, c});
  return evaluate(Op::Fma, dtype,
                  std::array{to_tensor("fma", a, dtype), to_tensor("fma", b, dtype),
                             to_tensor("fma", c, dtype)},
                  out);
}
Tensor make_complex(const Operand& real, const Operand& imag, const Output& out) {
  return binary(Op::Complex, real, imag, out);
}

Tensor floor(const Tensor& x, const Output& out) {
  return unary(Op::Floor, x, out);
}
Tensor ceil(const Tensor& x, const Output& out) {
  return unary(Op::Ceil, x, out);
}
Tensor trunc(const Tensor& x, const Output& out) {
  return unary(Op::Trunc, x, out);
}
Tensor round(const Tensor& x, const Output& out) {
  return unary(Op::Round, x, out);
}
Tensor round(const Tensor& x, std::int64_t decimals, const Output& out) {
  const bool is_inexact = is_float(real_dtype(x.dtype()));
  if (decimals == 0 || (decimals > 0 && !is_inexact)) return round(x, out);
  const double power = std::pow(10, std::abs(static_cast<double>(decimals)));
  const DType dtype = kernels::widened(arithmetic_dtype(x.dtype()));
  const bool is_held = !is_integer(dtype) || power <= static_cast<double>(iinfo(dtype).max);
  return evaluate({"round", Op::RoundDecimals, decimals > 0 ? Form::Plain : Form::Variant},
                  x.dtype(), std::array{x, scalar_tensor(is_held ? power : 0, dtype)}, out);
}

Tensor copysign(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Copysign, a, b, out);
}
Tensor nextafter(const Operand& a, const Operand& b, const Output& out) {
  const DType dtype = common_dtype("nextafter", std::array{a, b});
  if (!is_float(dtype) || dtype == arithmetic_dtype(dtype)) return binary(Op::Nextafter, a, b, out);
  const std::complex<float> gaps(std::complex(finfo(dtype).eps, finfo(dtype).smallest_subnormal));
  return evaluate({"nextafter", Op::Nextafter, Form::Variant}, dtype,
                  std::array{to_tensor("nextafter", a, dtype), to_tensor("nextafter", b, dtype),
                             scalar_tensor(gaps, DType::C64)},
                  out);
}

Tensor subtract(const Operand& a, const Operand& b, const Output& out) {
  return binary({"subtract", Op::Sub}, a, b, out);
}
Tensor multiply(const Operand& a, const Operand& b, const Output& out) {
  return binary({"multiply", Op::Mul}, a, b, out);
}
Tensor remainder(const Operand& a, const Operand& b, const Output& out) {
  return binary({"remainder", Op::Mod}, a, b, out);
}
Tensor negative(const Tensor& x, const Output& out) {
  return unary({"negative", Op::Neg}, x, out);
}

namespace {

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
