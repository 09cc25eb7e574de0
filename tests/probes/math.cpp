// Scalar references for the math functions.
#include <cmath>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

template <class Function>
Elementwise math(Op op, const Callee& function, const Function& formula) {
  return {op, std::string(to_string(op)), function, formula, {}, formula, math_accuracy};
}

Real log_of_sum(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  const Real top = std::max(a, b);
  return std::isinf(top) ? top : top + std::log(std::exp(a - top) + std::exp(b - top));
}

const ElementwiseList functions({
    math(Op::Exp, exp, [](auto x) { return std::exp(x); }),
    math(Op::Log, log, [](auto x) { return std::log(x); }),
    math(Op::Sin, sin, [](auto x) { return std::sin(x); }),
    math(Op::Cos, cos, [](auto x) { return std::cos(x); }),
    math(Op::Tanh, tanh, [](auto x) { return std::tanh(x); }),
    math(Op::Tan, tan, [](auto x) { return std::tan(x); }),
    math(Op::Asin, asin, [](auto x) { return std::asin(x); }),
    math(Op::Acos, acos, [](auto x) { return std::acos(x); }),
    math(Op::Atan, atan, [](auto x) { return std::atan(x); }),
    math(Op::Sinh, sinh, [](auto x) { return std::sinh(x); }),
    math(Op::Cosh, cosh, [](auto x) { return std::cosh(x); }),
    math(Op::Asinh, asinh, [](auto x) { return std::asinh(x); }),
    math(Op::Acosh, acosh, [](auto x) { return std::acosh(x); }),
    math(Op::Atanh, atanh, [](auto x) { return std::atanh(x); }),
    math(Op::Log10, log10, [](auto x) { return std::log10(x); }),
    math(Op::Sqrt, sqrt, [](auto x) { return std::sqrt(x); }),
    math(Op::Rsqrt, rsqrt, [](auto x) { return 1.0L / std::sqrt(x); }),
    {Op::Expm1,
     "expm1",
     expm1,
     [](Real x) { return std::expm1(x); },
     {},
     [](Number x) { return std::exp(x) - 1.0L; },
     math_accuracy},
    {Op::Log1p,
     "log1p",
     log1p,
     [](Real x) { return std::log1p(x); },
     {},
     [](Number x) { return std::log(x + 1.0L); },
     math_accuracy},
    {Op::Erf, "erf", erf, [](Real x) { return std::erf(x); }, {}, {}, math_accuracy},
    {Op::Log2,
     "log2",
     log2,
     [](Real x) { return std::log2(x); },
     {},
     [](Number x) { return std::log(x) / std::log(2.0L); },
     math_accuracy},
    {Op::Hypot,
     "hypot",
     hypot,
     [](Real a, Real b) { return std::hypot(a, b); },
     {},
     {},
     math_accuracy},
    {Op::Atan2,
     "atan2",
     atan2,
     [](Real y, Real x) { return std::atan2(y, x); },
     {},
     {},
     math_accuracy},
    {Op::Angle,
     "angle",
     angle,
     [](Real x) { return std::atan2(0.0L, x); },
     {},
     [](Number x) { return std::arg(x); },
     math_accuracy},
    {Op::Logaddexp, "logaddexp", logaddexp, log_of_sum, {}, {}, {.ulps = 3.5, .scale = 1}},
});

}  // namespace
}  // namespace tenon::test
