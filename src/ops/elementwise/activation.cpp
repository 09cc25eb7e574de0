#include "tenon/ops/activation.hpp"

#include <array>

#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/elementwise.hpp"

namespace tenon {

using namespace detail;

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
