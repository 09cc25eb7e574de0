// The activations of f32 models, against the tensor API in f64.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "ops/elementwise/expression.hpp"
#include "support/targets.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

using kernels::ActivationKind;

Tensor kind_of(ActivationKind curve, const Tensor& x) {
  return activate(detail::Expression(x), curve).evaluate(DType::F32);
}

TEST_CASE("curves are within 3e-7 of the greater of 1 and their operand, and never subnormal") {
  const Tensor x = pow(linspace(-5.0, 5.0, 100'001), 3).to(DType::F32);
  const Tensor wide = x.to(DType::F64);
  const std::vector<std::pair<ActivationKind, Tensor>> cases{
      {ActivationKind::Gelu, gelu(wide)},
      {ActivationKind::TanhGelu, gelu(wide, {GeluApproximation::Tanh})},
      {ActivationKind::Silu, silu(wide)},
      {ActivationKind::HardSwish, wide * clamp(wide / 6 + 0.5, 0, 1)}};
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for_each_target([&](const std::string& target) {
    for (const auto& [curve, exact] : cases) {
      CAPTURE(target, curve);
      const Tensor y = kind_of(curve, x);
      CHECK(max(abs(y - exact) / maximum(abs(wide), 1)).item<double>() < 3e-7);
      CHECK(min(where(equal(y, 0), 1, abs(y))).item<double>() > 1e-25);
      CHECK(std::isnan(kind_of(curve, Tensor::from({std::nanf("")}, {})).item<float>()));
      CHECK(kind_of(curve, Tensor::from({infinity}, {})).item<float>() == infinity);
    }
  });
}

}  // namespace
}  // namespace tenon::test
