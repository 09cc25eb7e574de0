// Formulas of the math functions and the activations.
#include <cmath>
#include <numbers>

#include "reference/formula.hpp"

namespace tenon::reference {
namespace {

template <class Generic>
Formulas real_and_complex(Op op, const Generic& formula) {
  return {op, formula, {}, formula};
}

Real log_of_sum(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  const Real top = std::max(a, b);
  return std::isinf(top) ? top : top + std::log(std::exp(a - top) + std::exp(b - top));
}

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

}  // namespace

std::vector<Formulas> math_formulas() {
  return {
      real_and_complex(Op::Exp, [](auto x) { return std::exp(x); }),
      real_and_complex(Op::Log, [](auto x) { return std::log(x); }),
      real_and_complex(Op::Log10, [](auto x) { return std::log10(x); }),
      real_and_complex(Op::Sqrt, [](auto x) { return std::sqrt(x); }),
      real_and_complex(Op::Sin, [](auto x) { return std::sin(x); }),
      real_and_complex(Op::Cos, [](auto x) { return std::cos(x); }),
      real_and_complex(Op::Tan, [](auto x) { return std::tan(x); }),
      real_and_complex(Op::Asin, [](auto x) { return std::asin(x); }),
      real_and_complex(Op::Acos, [](auto x) { return std::acos(x); }),
      real_and_complex(Op::Atan, [](auto x) { return std::atan(x); }),
      real_and_complex(Op::Sinh, [](auto x) { return std::sinh(x); }),
      real_and_complex(Op::Cosh, [](auto x) { return std::cosh(x); }),
      real_and_complex(Op::Tanh, [](auto x) { return std::tanh(x); }),
      real_and_complex(Op::Asinh, [](auto x) { return std::asinh(x); }),
      real_and_complex(Op::Acosh, [](auto x) { return std::acosh(x); }),
      real_and_complex(Op::Atanh, [](auto x) { return std::atanh(x); }),
      real_and_complex(Op::Rsqrt, [](auto x) { return 1.0L / std::sqrt(x); }),
      {Op::Expm1,
       [](Real x) { return std::expm1(x); },
       {},
       [](Number x) { return std::exp(x) - 1.0L; }},
      {Op::Log1p,
       [](Real x) { return std::log1p(x); },
       {},
       [](Number x) { return std::log(x + 1.0L); }},
      {Op::Log2,
       [](Real x) { return std::log2(x); },
       {},
       [](Number x) { return std::log(x) / std::log(2.0L); }},
      {Op::Erf, [](Real x) { return std::erf(x); }},
      {Op::Hypot, [](Real a, Real b) { return std::hypot(a, b); }},
      {Op::Atan2, [](Real y, Real x) { return std::atan2(y, x); }},
      {Op::Angle,
       [](Real x) { return std::atan2(0.0L, x); },
       {},
       [](Number x) { return std::arg(x); }},
      {Op::Logaddexp, log_of_sum},
      {Op::Sigmoid, logistic},
      {Op::Silu, [](Real x) { return share_of(x, logistic(x)); }},
      {Op::Softplus, [](Real x) { return x > 100 ? x : std::log1p(std::exp(x)); }},
      {Op::LeakyRelu, [](Real x, Real slope) { return x < 0 ? slope * x : x; }},
      {Op::Gelu, exact_gelu},
      {Function::variant(Op::Gelu), tanh_gelu},
  };
}

}  // namespace tenon::reference
