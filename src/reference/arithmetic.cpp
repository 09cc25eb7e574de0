// Formulas of arithmetic, order and rounding.
#include <cmath>

#include "core/fail.hpp"
#include "reference/formula.hpp"

namespace tenon::reference {
namespace {

Integer wrapping_product(Integer a, Integer b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Integer integer_power(Integer base, Integer exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, -exponent % 2) : 0;
  if (exponent == 0) return 1;
  const Integer half = integer_power(base, exponent / 2);
  return wrapping_product(wrapping_product(half, half), exponent % 2 == 0 ? 1 : base);
}

Integer divisor(Integer b) {
  if (b == 0) detail::reject("integer division by zero");
  return b;
}

Integer integer_mod(Integer a, Integer b) {
  return ((a % divisor(b)) + b) % b;
}

Real real_mod(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Integer integer_floor_divide(Integer a, Integer b) {
  const Integer rest = integer_mod(a, b);
  return (a - rest) / b;
}

/// As in Python, an infinity has no floored quotient, and a divisor of infinity can leave -1.
Real real_floor_divide(Real a, Real b) {
  if (std::isinf(a) && b != 0) return std::nanl("");
  const bool is_just_below_zero = std::isinf(b) && a * b < 0;
  return is_just_below_zero ? -1 : std::floor(a / b);
}

/// A NaN counts as having no sign.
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
constexpr auto magnitude = [](auto x) { return std::abs(x); };
constexpr auto squared = [](auto x) { return x * x; };
constexpr auto inverted = [](auto x) { return 1.0L / x; };

}  // namespace

std::vector<Formulas> arithmetic_formulas() {
  return {
      {Op::Add, plus, plus, plus},
      {Op::Sub, minus, minus, minus},
      {Op::Mul, times, wrapping_product, times},
      {Op::Div, over, [](Integer a, Integer b) { return a / divisor(b); }, over},
      {Op::Rem, [](Real a, Real b) { return std::fmod(a, b); },
       [](Integer a, Integer b) { return a % divisor(b); }},
      {Op::Mod, real_mod, integer_mod},
      {Op::Pow, [](Real a, Real b) { return std::pow(a, b); }, integer_power,
       [](Number a, Number b) { return std::pow(a, b); }},
      {Op::Neg, negated, negated, negated},
      {Function::variant(Op::Neg), same, same, same},
      {Op::Conj, same, {}, [](Number x) { return std::conj(x); }},
      {Op::Abs, magnitude, {}, magnitude},
      {Op::Sign,
       [](Real x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0L, x); },
       {},
       [](Number x) { return x == Number(0) ? x : x / std::abs(x); }},
      {Op::Divide, over, {}, over},
      {Op::FloorDivide, real_floor_divide, integer_floor_divide},
      {Op::Reciprocal, inverted, {}, inverted},
      {Op::Square, squared, [](Integer x) { return wrapping_product(x, x); }, squared},
      {Op::Copysign, [](Real a, Real b) { return has_sign_bit(b) ? -std::abs(a) : std::abs(a); }},
      {Op::Signbit, has_sign_bit},
      {Op::Maximum, greater_of},
      {Op::Minimum, lesser_of},
      {Op::Clamp, [](Real x, Real low, Real high) { return lesser_of(greater_of(x, low), high); }},
      {Op::Relu, [](Real x) { return greater_of(x, 0); }},
      {Op::Floor, [](Real x) { return std::floor(x); }},
      {Op::Ceil, [](Real x) { return std::ceil(x); }},
      {Op::Trunc, [](Real x) { return std::trunc(x); }},
      {Op::Round,
       [](Real x) { return std::nearbyint(x); },
       {},
       [](Number x) { return Number(std::nearbyint(x.real()), std::nearbyint(x.imag())); }},
  };
}

}  // namespace tenon::reference
