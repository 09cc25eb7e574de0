// Mathematical functions and activations.
#include "tenon/ops/math.hpp"

#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "tenon/ops/activation.hpp"

namespace tenon {

using namespace detail;

Tensor exp(const Tensor& x, const Output& out) {
  return unary(Op::Exp, x, out);
}
Tensor expm1(const Tensor& x, const Output& out) {
  return unary(Op::Expm1, x, out);
}
Tensor log(const Tensor& x, const Output& out) {
  return unary(Op::Log, x, out);
}
Tensor log1p(const Tensor& x, const Output& out) {
  return unary(Op::Log1p, x, out);
}
Tensor log2(const Tensor& x, const Output& out) {
  return unary(Op::Log2, x, out);
}
Tensor log10(const Tensor& x, const Output& out) {
  return unary(Op::Log10, x, out);
}
Tensor sqrt(const Tensor& x, const Output& out) {
  return unary(Op::Sqrt, x, out);
}
Tensor rsqrt(const Tensor& x, const Output& out) {
  return unary(Op::Rsqrt, x, out);
}
Tensor erf(const Tensor& x, const Output& out) {
  return unary(Op::Erf, x, out);
}
Tensor exp2(const Tensor& x, const Output& out) {
  return unary(Op::Exp2, x, out);
}
Tensor cbrt(const Tensor& x, const Output& out) {
  return unary(Op::Cbrt, x, out);
}
Tensor erfc(const Tensor& x, const Output& out) {
  return unary(Op::Erfc, x, out);
}
Tensor erfinv(const Tensor& x, const Output& out) {
  return unary(Op::Erfinv, x, out);
}
Tensor lgamma(const Tensor& x, const Output& out) {
  return unary(Op::Lgamma, x, out);
}
Tensor sinc(const Tensor& x, const Output& out) {
  return unary(Op::Sinc, x, out);
}
Tensor logaddexp(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Logaddexp, a, b, out);
}
Tensor hypot(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Hypot, a, b, out);
}

Tensor sin(const Tensor& x, const Output& out) {
  return unary(Op::Sin, x, out);
}
Tensor cos(const Tensor& x, const Output& out) {
  return unary(Op::Cos, x, out);
}
Tensor tan(const Tensor& x, const Output& out) {
  return unary(Op::Tan, x, out);
}
Tensor asin(const Tensor& x, const Output& out) {
  return unary(Op::Asin, x, out);
}
Tensor acos(const Tensor& x, const Output& out) {
  return unary(Op::Acos, x, out);
}
Tensor atan(const Tensor& x, const Output& out) {
  return unary(Op::Atan, x, out);
}
Tensor atan2(const Operand& y, const Operand& x, const Output& out) {
  return binary(Op::Atan2, y, x, out);
}
Tensor angle(const Tensor& x, const Output& out) {
  return unary(Op::Angle, x, out);
}

Tensor sinh(const Tensor& x, const Output& out) {
  return unary(Op::Sinh, x, out);
}
Tensor cosh(const Tensor& x, const Output& out) {
  return unary(Op::Cosh, x, out);
}
Tensor tanh(const Tensor& x, const Output& out) {
  return unary(Op::Tanh, x, out);
}
Tensor asinh(const Tensor& x, const Output& out) {
  return unary(Op::Asinh, x, out);
}
Tensor acosh(const Tensor& x, const Output& out) {
  return unary(Op::Acosh, x, out);
}
Tensor atanh(const Tensor& x, const Output& out) {
  return unary(Op::Atanh, x, out);
}

Tensor relu(const Tensor& x, const Output& out) {
  return unary(Op::Relu, x, out);
}
Tensor sigmoid(const Tensor& x, const Output& out) {
  return unary(Op::Sigmoid, x, out);
}
Tensor silu(const Tensor& x, const Output& out) {
  return unary(Op::Silu, x, out);
}
Tensor softplus(const Tensor& x, const Output& out) {
  return unary(Op::Softplus, x, out);
}

Tensor leaky_relu(const Tensor& x, const LeakyReluOptions& options, const Output& out) {
  return evaluate(Op::LeakyRelu, x.dtype(),
                  std::array{x, scalar_tensor(options.negative_slope, DType::F64)}, out);
}

Tensor gelu(const Tensor& x, const GeluOptions& options, const Output& out) {
  const bool is_exact = options.approximate == GeluApproximation::None;
  return unary({"gelu", Op::Gelu, is_exact ? Form::Plain : Form::Variant}, x, out);
}

}  // namespace tenon
