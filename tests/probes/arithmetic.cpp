// Scalar references for arithmetic, order and choice.
#include <cmath>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

constexpr Domain divisors{.has_extremes = true, .has_zero = false};

Integer wrapping_product(Integer a, Integer b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Integer integer_power(Integer base, Integer exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, -exponent % 2) : 0;
  if (exponent == 0) return 1;
  const Integer half = integer_power(base, exponent / 2);
  return wrapping_product(wrapping_product(half, half), exponent % 2 == 0 ? 1 : base);
}

Integer integer_mod(Integer a, Integer b) {
  return ((a % b) + b) % b;
}

Real real_mod(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Real greater_of(Real a, Real b) {
  return a > b || std::isnan(a) ? a : b;
}
Real lesser_of(Real a, Real b) {
  return a < b || std::isnan(a) ? a : b;
}

constexpr auto plus = [](auto a, auto b) { return a + b; };
constexpr auto minus = [](auto a, auto b) { return a - b; };
constexpr auto times = [](auto a, auto b) { return a * b; };
constexpr auto over = [](auto a, auto b) { return a / b; };
constexpr auto negated = [](auto x) { return -x; };
constexpr auto is_equal = [](auto a, auto b) { return a == b; };
constexpr auto differs = [](auto a, auto b) { return a != b; };

const ElementwiseList functions({
    {Op::Add, "add", add, plus, plus, plus},
    {Op::Sub, "sub", sub, minus, minus, minus},
    {Op::Mul, "mul", mul, times, wrapping_product, times},
    {Op::Div, "div", div, over, over, over, {}, divisors},
    {Op::Rem,
     "rem",
     rem,
     [](Real a, Real b) { return std::fmod(a, b); },
     [](Integer a, Integer b) { return a % b; },
     {},
     {},
     divisors},
    {Op::Mod, "mod", mod, real_mod, integer_mod, {}, {}, divisors},
    {Op::Pow, "pow", pow, [](Real a, Real b) { return std::pow(a, b); }, integer_power,
     [](Number a, Number b) { return std::pow(a, b); }, math_accuracy, divisors},
    {Op::Neg, "neg", neg, negated, negated, negated},
    {Op::Conj, "conj", conj, [](Real x) { return x; }, {}, [](Number x) { return std::conj(x); }},
    {Op::Abs,
     "abs",
     abs,
     [](Real x) { return std::abs(x); },
     {},
     [](Number x) { return std::abs(x); }},
    {Op::Sign,
     "sign",
     sign,
     [](Real x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0L, x); },
     {},
     [](Number x) { return x / std::abs(x); }},
    {Op::Maximum, "maximum", maximum, greater_of},
    {Op::Minimum, "minimum", minimum, lesser_of},
    {Op::Clamp, "clamp", clamp,
     [](Real x, Real low, Real high) { return lesser_of(greater_of(x, low), high); }},
    {Op::Relu, "relu", relu, [](Real x) { return greater_of(x, 0); }},
    {Op::Compare, "equal", equal, is_equal, {}, is_equal},
    {Op::Compare, "not_equal", not_equal, differs, {}, differs},
    {Op::CompareOrder, "less", less, [](Real a, Real b) { return a < b; }},
    {Op::CompareOrder, "less_equal", less_equal, [](Real a, Real b) { return a <= b; }},
    {Op::CompareOrder, "greater", greater, [](Real a, Real b) { return a > b; }},
    {Op::CompareOrder, "greater_equal", greater_equal, [](Real a, Real b) { return a >= b; }},
});

Trial where_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Domain any{.has_extremes = true};
  return {
      {random.array(dtype, shape, any), random.array(dtype, random.broadcastable_to(shape), any),
       random.array(DType::Bool, random.broadcastable_to(shape))},
      [](const Tensors& x, const Output& out) { return where(x[2], x[0], x[1], out); },
      [=](const Arrays& x) {
        return Expected{Array::generate(dtype, shape, [&](const Index& index) {
          return x[x[2].at(index) == Number(0) ? 1 : 0].at(index);
        })};
      }};
}

const ProbeList choice({{Op::Select, "where", where_trial}});

}  // namespace
}  // namespace tenon::test
