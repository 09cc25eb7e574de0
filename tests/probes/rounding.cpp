// Scalar references for rounding and classification.
#include <cmath>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

/// For a formula that serves real numbers as the complex numbers that they are.
template <class Function>
Elementwise predicate(Op op, const std::string& name, const Callee& function, Function formula) {
  const auto real = [formula](Real a, Real b) { return Formula<Number>(formula)({a, b}).real(); };
  return {op, name, function, real, {}, formula};
}

bool has_nan(Number x) {
  return std::isnan(x.real()) || std::isnan(x.imag());
}

bool has_infinity(Number x) {
  return std::isinf(x.real()) || std::isinf(x.imag());
}

template <bool equal_nan>
Elementwise closeness(const std::string& name) {
  const auto call = [](const Operand& a, const Operand& b, const Output& out) {
    return isclose(a, b, {.rtol = 0.25, .atol = 0.5, .equal_nan = equal_nan}, out);
  };
  return predicate(Op::Isclose, name, +call, [](Number a, Number b) {
    if (has_nan(a) || has_nan(b)) return equal_nan && has_nan(a) && has_nan(b);
    return has_infinity(b) ? a == b : std::abs(a - b) <= 0.5L + (std::abs(b) / 4);
  });
}

const ElementwiseList functions({
    {Op::Floor, "floor", floor, [](Real x) { return std::floor(x); }},
    {Op::Ceil, "ceil", ceil, [](Real x) { return std::ceil(x); }},
    {Op::Trunc, "trunc", trunc, [](Real x) { return std::trunc(x); }},
    {Op::Round,
     "round",
     round,
     [](Real x) { return std::nearbyint(x); },
     {},
     [](Number x) { return Number(std::nearbyint(x.real()), std::nearbyint(x.imag())); }},
    predicate(Op::Isnan, "isnan", isnan, has_nan),
    predicate(Op::Isinf, "isinf", isinf, has_infinity),
    predicate(Op::Isfinite, "isfinite", isfinite,
              [](Number x) { return !has_nan(x) && !has_infinity(x); }),
    closeness<false>("isclose"),
    closeness<true>("isclose_equal_nan"),
});

}  // namespace
}  // namespace tenon::test
