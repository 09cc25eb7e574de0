// Scalar references for the activations.
#include <cmath>
#include <numbers>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

Real logistic(Real x) {
  return 1 / (1 + std::exp(-x));
}

/// `x * share`, where a share of 0 outweighs an infinity.
Real share_of(Real x, Real share) {
  return share == 0 ? -0.0L : x * share;
}

Real exact_gelu(Real x) {
  return share_of(x, std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2);
}

Real tanh_gelu(Real x) {
  const Real inner = std::sqrt(2 / std::numbers::pi_v<Real>) * (x + (0.044715L * x * x * x));
  return share_of(x, logistic(2 * inner));
}

template <GeluApproximation form>
Tensor call_gelu(const Tensor& x, const Output& out) {
  return gelu(x, {.approximate = form}, out);
}

Tensor call_leaky_relu(const Tensor& x, const Output& out) {
  return leaky_relu(x, {.negative_slope = 0.375}, out);
}

const ElementwiseList functions({
    {Op::Sigmoid, "sigmoid", sigmoid, logistic, {}, {}, math_accuracy},
    {Op::Silu,
     "silu",
     silu,
     [](Real x) { return share_of(x, logistic(x)); },
     {},
     {},
     math_accuracy},
    {Op::Softplus,
     "softplus",
     softplus,
     [](Real x) { return x > 100 ? x : std::log1p(std::exp(x)); },
     {},
     {},
     math_accuracy},
    {Op::LeakyRelu, "leaky_relu", call_leaky_relu, [](Real x) { return x < 0 ? 0.375L * x : x; }},
    // The bounds of gelu depend on x; kernels/accuracy_test.cpp holds both forms to them.
    {Op::Gelu, "gelu", call_gelu<GeluApproximation::None>, exact_gelu, {}, {}, {.ulps = 15.5}},
    {Op::Gelu,
     "gelu_tanh",
     call_gelu<GeluApproximation::Tanh>,
     tanh_gelu,
     {},
     {},
     {.ulps = 3.5, .scale = 0.25}},
});

}  // namespace
}  // namespace tenon::test
