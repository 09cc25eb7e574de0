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

const ElementwiseList functions({
    math(Op::Exp, exp, [](auto x) { return std::exp(x); }),
    math(Op::Log, log, [](auto x) { return std::log(x); }),
    math(Op::Sin, sin, [](auto x) { return std::sin(x); }),
    math(Op::Cos, cos, [](auto x) { return std::cos(x); }),
    math(Op::Tanh, tanh, [](auto x) { return std::tanh(x); }),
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
    {Op::Sigmoid,
     "sigmoid",
     sigmoid,
     [](Real x) { return 1 / (1 + std::exp(-x)); },
     {},
     {},
     math_accuracy},
});

}  // namespace
}  // namespace tenon::test
