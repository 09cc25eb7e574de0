#include "reference/formula.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/execution/table.hpp"
#include "core/fail.hpp"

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

Integer shifted_left(Integer x, Integer count) {
  return count < 0 || count >= 64 ? 0 : static_cast<std::uint64_t>(x) << count;
}

Integer shifted_right(Integer x, Integer count) {
  return x >> (count < 0 || count > 64 ? 64 : count);
}

bool has_nan(Number x) {
  return std::isnan(x.real()) || std::isnan(x.imag());
}

bool has_infinity(Number x) {
  return std::isinf(x.real()) || std::isinf(x.imag());
}

/// The parts of `tolerances` are the relative and the absolute one.
template <bool equal_nan>
bool are_close(Number a, Number b, Number tolerances) {
  if (has_nan(a) || has_nan(b)) return equal_nan && has_nan(a) && has_nan(b);
  if (has_infinity(b)) return a == b;
  // In f64, as in NumPy: otherwise a near tie would depend on the width of long double.
  return static_cast<double>(std::abs(a - b)) <=
         static_cast<double>(tolerances.imag() + (tolerances.real() * std::abs(b)));
}

Formulas of_any_number(Function function, Formula<Number> formula) {
  return {.function = function, .complex = std::move(formula)};
}

template <class Connective>
Formulas logical(Op op, Connective connective) {
  return of_any_number(op, [=](Number a, Number b) { return connective(a != 0.0L, b != 0.0L); });
}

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

Real sine_ratio(Real x) {
  if (x == 0) return 1;
  const Real whole = std::nearbyint(std::abs(x));
  const Real rest = std::fmod(whole, 2) == 0 ? std::abs(x) - whole : whole - std::abs(x);
  return std::sin(std::numbers::pi_v<Real> * rest) / (std::numbers::pi_v<Real> * std::abs(x));
}

Number complex_sine_ratio(Number x) {
  return x == 0.0L ? 1 : std::sin(std::numbers::pi_v<Real> * x) / (std::numbers::pi_v<Real> * x);
}

/// By Newton's method, which in the tail works on the logarithm of the complement.
Real inverse_erf(Real y) {
  const Real target = std::abs(y);
  if (!(target < 1)) return target == 1 ? y * HUGE_VALL : std::nanl("");
  Real x = target;
  for (int step = 0; step < 16; ++step) {
    const Real slope = 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-x * x);
    const Real tail = std::erfc(x);
    x += (target < 0.5L ? target - std::erf(x) : std::log(tail / (1 - target)) * tail) / slope;
  }
  return std::copysign(x, y);
}

Real log_gamma(Real x) {
  int sign = 0;
  return ::lgammal_r(x, &sign);
}

/// The parts of `infinities` stand for the positive one and the negative one.
Number made_finite(Number x, Number nan, Number infinities) {
  const auto replaced = [&](Real part) {
    if (std::isinf(part)) return part > 0 ? infinities.real() : infinities.imag();
    return std::isnan(part) ? nan.real() : part;
  };
  return {replaced(x.real()), replaced(x.imag())};
}

template <bool is_inverse>
Number nearest_multiple(Number x, Number power) {
  const auto nearest = [scale = power.real()](Real part) {
    if (scale == 0) return scale;
    const Real whole = std::nearbyint(is_inverse ? part * scale : part / scale);
    if (!std::isfinite(whole)) return part;
    if (whole == 0) return whole;
    return is_inverse ? whole / scale : whole * scale;
  };
  return {nearest(x.real()), nearest(x.imag())};
}

std::vector<Formulas> all_formulas() {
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
      {Op::Fma, [](Real a, Real b, Real c) { return std::fma(a, b, c); },
       [](Integer a, Integer b, Integer c) { return wrapping_product(a, b) + c; }},
      of_any_number(Op::RoundDecimals, nearest_multiple<true>),
      of_any_number(Function::variant(Op::RoundDecimals), nearest_multiple<false>),
      of_any_number(Op::Complex, [](Number a, Number b) { return Number(a.real(), b.real()); }),
      of_any_number(Op::NanToNum, made_finite),
      {Op::Fmax, [](Real a, Real b) { return a > b || std::isnan(b) ? a : b; }},
      {Op::Fmin, [](Real a, Real b) { return a < b || std::isnan(b) ? a : b; }},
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

      of_any_number(Op::Compare, [](Number a, Number b) { return a == b; }),
      of_any_number(Function::variant(Op::Compare), [](Number a, Number b) { return a != b; }),
      {Op::CompareOrder, [](Real a, Real b) { return a < b; }},
      {Function::variant(Op::CompareOrder), [](Real a, Real b) { return a <= b; }},
      of_any_number(Op::Select,
                    [](Number truth, Number a, Number b) { return truth != 0.0L ? a : b; }),
      of_any_number(Op::Isnan, has_nan),
      of_any_number(Op::Isinf, has_infinity),
      of_any_number(Op::Isfinite, [](Number x) { return !has_nan(x) && !has_infinity(x); }),
      of_any_number(Op::Isclose, are_close<false>),
      of_any_number(Function::variant(Op::Isclose), are_close<true>),
      {Op::BitwiseAnd, {}, std::bit_and<Integer>()},
      {Op::BitwiseOr, {}, std::bit_or<Integer>()},
      {Op::BitwiseXor, {}, std::bit_xor<Integer>()},
      {Op::BitwiseInvert, {}, std::bit_not<Integer>()},
      {Op::BitwiseLeftShift, {}, shifted_left},
      {Op::BitwiseRightShift, {}, shifted_right},
      logical(Op::LogicalAnd, std::logical_and()),
      logical(Op::LogicalOr, std::logical_or()),
      logical(Op::LogicalXor, std::not_equal_to()),
      of_any_number(Op::LogicalNot, [](Number x) { return x == 0.0L; }),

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
      {Op::Exp2,
       [](Real x) { return std::exp2(x); },
       {},
       [](Number x) { return std::exp(x * std::numbers::ln2_v<Real>); }},
      {Op::Cbrt, [](Real x) { return std::cbrt(x); }},
      {Op::Erfc, [](Real x) { return std::erfc(x); }},
      {Op::Erfinv, inverse_erf},
      {Op::Lgamma, log_gamma},
      {Op::Sinc, sine_ratio, {}, complex_sine_ratio},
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

}  // namespace

const Formulas& formulas_of(Function function) {
  static const std::vector<Formulas> all = all_formulas();
  const auto found = std::ranges::find(all, function, &Formulas::function);
  if (found != all.end()) return *found;
  detail::fail(ErrorCode::Unsupported, "{} has no scalar formula", to_string(function.op));
}

void elementwise(Function function, DType dtype, const Shape& shape, Sources operands, Sink out) {
  // A bool has one bit.
  if (function.op == Op::BitwiseInvert && is_bool(dtype)) function = Op::LogicalNot;
  const auto& [unused, real, integer, complex] = formulas_of(function);
  const DType output = detail::table_row(function.op, dtype).output;
  const bool is_whole = !is_float(real_dtype(dtype)) && !is_float(output) && integer;
  // An integer becomes the float that its function computes in.
  const bool rounds = is_integer(dtype) && is_float(output);
  std::vector<Source> inputs;
  for (const Source& operand : operands) inputs.push_back(operand.broadcast_to(shape));
  for (int64_t position = 0, count = shape.numel(); position < count; ++position) {
    Formula<Number>::Operands numbers{};
    Formula<Real>::Operands reals{};
    Formula<Integer>::Operands integers{};
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      numbers[input] = inputs[input][position];
      reals[input] = rounds ? rounded(numbers[input].real(), output) : numbers[input].real();
      if (is_whole) integers[input] = static_cast<Integer>(reals[input]);
    }
    if (is_whole) {
      out(position, wrapped(integer(integers), output));
    } else {
      out(position, is_complex(dtype) || !real ? complex(numbers) : real(reals));
    }
  }
}

}  // namespace tenon::reference
