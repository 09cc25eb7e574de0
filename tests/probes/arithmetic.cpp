// Scalar references for arithmetic, order and choice.
#include <cmath>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

constexpr Domain divisors{.has_extremes = true, .has_zero = false};
/// The only NaN of an FNUZ dtype has its sign bit set, which a formula on values cannot know.
constexpr Domain without_nan{};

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

Integer integer_floor_divide(Integer a, Integer b) {
  return (a - integer_mod(a, b)) / b;
}

/// As in Python, an infinity has no floored quotient, and a divisor of infinity can leave -1.
Real real_floor_divide(Real a, Real b) {
  if (std::isinf(a) && b != 0) return std::nanl("");
  const bool is_just_below_zero = std::isinf(b) && a * b < 0;
  return is_just_below_zero ? -1 : std::floor(a / b);
}

/// `Array` writes every NaN without its sign.
bool has_sign_bit(Real x) {
  return !std::isnan(x) && std::signbit(x);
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
constexpr auto same = [](auto x) { return x; };
constexpr auto squared = [](auto x) { return x * x; };
constexpr auto inverted = [](auto x) { return 1.0L / x; };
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
    {Op::Neg, "positive", positive, same, same, same},
    {Op::Divide, "divide", divide, over, {}, over},
    {Op::FloorDivide,
     "floor_divide",
     floor_divide,
     real_floor_divide,
     integer_floor_divide,
     {},
     {.ulps = 2},
     divisors},
    {Op::Reciprocal, "reciprocal", reciprocal, inverted, {}, inverted},
    {Op::Square, "square", square, squared, [](Integer x) { return wrapping_product(x, x); },
     squared},
    {Op::Copysign,
     "copysign",
     copysign,
     [](Real a, Real b) { return has_sign_bit(b) ? -std::abs(a) : std::abs(a); },
     {},
     {},
     {},
     without_nan},
    {Op::Signbit, "signbit", signbit, has_sign_bit, {}, {}, {}, without_nan},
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

/// Finds the neighbour by rounding ever longer steps until one leaves `x`.
Real neighbour(Real x, Real target, DType dtype) {
  if (std::isnan(x) || std::isnan(target)) return x + target;
  if (x == target) return target;
  if (std::isinf(x)) {
    Real top = 1;
    while (std::isfinite(rounded(2 * top, dtype))) top *= 2;
    return std::copysign((2 * top) - unit_in_last_place(top, dtype), x);
  }
  Real step = std::copysign(unit_in_last_place(x, dtype) / 16, target - x) * 3;
  while (rounded(x + step, dtype) == x) step *= 2;
  return rounded(x + step, dtype);
}

Trial nextafter_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Domain any{.has_extremes = true};
  const DType own = is_float(dtype) ? dtype : DType::F64;
  return {
      {random.array(dtype, shape, any), random.array(dtype, random.broadcastable_to(shape), any)},
      Callee(nextafter).call,
      [=](const Arrays& x) {
        return Expected{Array::generate(own, shape, [&](const Index& index) {
          return neighbour(rounded(x[0].at(index).real(), own), rounded(x[1].at(index).real(), own),
                           own);
        })};
      }};
}

const ProbeList others({{Op::Select, "where", where_trial},
                        {Op::Nextafter, "nextafter", nextafter_trial}});

}  // namespace
}  // namespace tenon::test
