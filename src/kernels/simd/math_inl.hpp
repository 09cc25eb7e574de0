// Math functions on f32 and f64 vectors over their whole range, with the C standard's special
// values. Highway's own are right only inside their documented ranges. Compiled once per target.
#if defined(TENON_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_MATH_INL
#undef TENON_MATH_INL
#else
#define TENON_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <limits>
#include <numbers>

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class V>
inline constexpr bool is_single = sizeof(hn::TFromV<V>) == 4;

/// Horner's rule; the constant term comes first.
template <class V, class... Higher>
HWY_INLINE V polynomial(V x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat<V>(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat<V>(constant));
  }
}

/// Replaces the lanes of `result` that `mask` picks with `exact(x)`, for inputs too rare to be
/// worth a vector formula.
template <class V, class T = hn::TFromV<V>>
HWY_INLINE V patched(V result, hn::Mask<hn::DFromV<V>> mask, V x, T (*exact)(T)) {
  const hn::DFromV<V> d;
  if (HWY_LIKELY(hn::AllFalse(d, mask))) return result;
  std::array<T, hn::MaxLanes(d)> lanes;
  hn::StoreU(x, d, lanes.data());
  for (T& lane : lanes) lane = exact(lane);
  return hn::IfThenElse(mask, hn::LoadU(d, lanes.data()), result);
}

/// Holds `x` to where its exponential has just overflowed, or underflowed to zero.
template <class V>
HWY_INLINE V exponent_in_range(V x) {
  return hn::Clamp(x, splat<V>(is_single<V> ? -105 : -746), splat<V>(is_single<V> ? 89 : 710));
}

/// `exp(x)` as `2^n * (1 + excess)`.
template <class V>
struct SplitExponential {
  /// `n`, where a float has its exponent.
  hn::Vec<hn::RebindToSigned<hn::DFromV<V>>> exponent;
  V excess;

  /// `value * 2^n`, which must be normal.
  HWY_INLINE V scaled(V value) const {
    const auto bits = hn::BitCast(hn::DFromV<decltype(exponent)>(), value);
    return hn::BitCast(hn::DFromV<V>(), bits + exponent);
  }
};

/// For operands whose exponential is normal.
template <class V>
HWY_INLINE SplitExponential<V> split_exponential(V x) {
  // Adding this rounds to a whole number, and leaves it in the lowest bits.
  const V shifter = splat<V>(is_single<V> ? 0x1.8p23 : 0x1.8p52);
  const V shifted = hn::MulAdd(x, splat<V>(std::numbers::log2e), shifter);
  const V whole = shifted - shifter;
  // The two sum to log(2), and the first is short enough to multiply exactly.
  const V high = splat<V>(is_single<V> ? 0x1.63p-1 : 0x1.62e42feep-1);
  const V low = splat<V>(is_single<V> ? -0x1.bd0105c610ca8p-13 : 0x1.a39ef35793c76p-33);
  const V rest = hn::NegMulAdd(whole, low, hn::NegMulAdd(whole, high, x));
  const V square = rest * rest;
  // A fit of `(exp(r) - 1 - r) / r^2`, as its even and its odd terms, which are summed side by
  // side.
  V even;
  V odd;
  if constexpr (is_single<V>) {
    even = polynomial(square, 0.5, 0.0416665546, 0.00139261818);
    odd = polynomial(square, 0.16666577, 0.00836317763);
  } else {
    even = polynomial(square, 0.5000000000000001, 0.041666666666624136, 0.001388888891720967,
                      2.4801521302241082e-05, 2.7620085455018414e-07);
    odd = polynomial(square, 0.16666666666666669, 0.008333333333330063, 0.00019841269863050506,
                     2.7557268464831627e-06, 2.510038319586702e-08);
  }
  constexpr int fraction_bits = is_single<V> ? 23 : 52;
  const auto bits = hn::BitCast(hn::RebindToSigned<hn::DFromV<V>>(), shifted);
  return {.exponent = hn::ShiftLeft<fraction_bits>(bits),
          .excess = hn::MulAdd(hn::MulAdd(odd, rest, even), square, rest)};
}

template <class V>
static HWY_NOINLINE V extreme_exp(V x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(hn::DFromV<V>(), exponent_in_range(x)));
}

template <class V>
HWY_INLINE V exp(V x) {
  const SplitExponential<V> parts = split_exponential(x);
  const V result = parts.scaled(parts.excess + splat<V>(1));
  const auto is_normal = hn::Abs(x) < splat<V>(is_single<V> ? 86 : 707);
  if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), is_normal))) return result;
  return hn::IfThenElse(is_normal, result, extreme_exp(x));
}

template <class V>
HWY_INLINE V expm1(V x) {
  const V result = hn::Expm1(hn::DFromV<V>(), exponent_in_range(x));
  return hn::IfThenElse(hn::Abs(x) > splat<V>(0), result, x);
}

/// `result` where `argument` is positive and finite; elsewhere, the logarithm's special value.
template <class V>
HWY_INLINE V logarithm_or_special(V argument, V result) {
  const hn::DFromV<V> d;
  const V zero = hn::Zero(d);
  const V special = hn::IfThenElse(argument == zero, hn::Neg(hn::Inf(d)),
                                   hn::IfThenElse(argument < zero, hn::NaN(d), argument));
  return hn::IfThenElse(hn::And(argument > zero, argument < hn::Inf(d)), result, special);
}

/// A number as `fraction * 2 ^ exponent`, with the fraction as close to 1 as can be.
template <class V>
struct Binade {
  V fraction;
  V exponent;
};

/// For positive, normal `x`.
template <class V>
HWY_INLINE Binade<V> normal_binade(V x) {
  constexpr int fraction_bits = std::numeric_limits<hn::TFromV<V>>::digits - 1;
  const hn::DFromV<V> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto least_fraction = hn::BitCast(integers, splat<V>(std::numbers::sqrt2 / 2));
  const auto exponent = hn::ShiftRight<fraction_bits>(bits - least_fraction);
  return {.fraction = hn::BitCast(d, bits - hn::ShiftLeft<fraction_bits>(exponent)),
          .exponent = hn::ConvertTo(d, exponent)};
}

/// For positive, finite `x`.
template <class V>
HWY_INLINE Binade<V> binade_of(V x) {
  const auto is_subnormal = x < splat<V>(std::numeric_limits<hn::TFromV<V>>::min());
  const Binade<V> parts = normal_binade(hn::IfThenElse(is_subnormal, x * splat<V>(0x1p64), x));
  return {parts.fraction, parts.exponent - hn::IfThenElseZero(is_subnormal, splat<V>(64))};
}

/// `log(1 + excess)`, where that sum is the fraction of a binade.
template <class V>
HWY_INLINE V log_near_one(V excess) {
  if constexpr (is_single<V>) {
    // A fit of `(log(1 + f) - f) / f^2`.
    const V square = excess * excess;
    const V even =
        polynomial(square, -0.499999976, -0.250007813, -0.16626642, -0.13127581, -0.0767371719);
    const V odd = polynomial(square, 0.3333333, 0.200012348, 0.142048434, 0.127227849);
    return hn::MulAdd(hn::MulAdd(odd, excess, even), square, excess);
  } else {
    // It is `2 * atanh(s)`, and `2 * s` is `f - s * f`. This is a fit of the higher terms.
    const V s = excess / (excess + splat<V>(2));
    const V square = s * s;
    const V higher = polynomial(square, 0.666666666666667, 0.39999999999899444, 0.2857142862600327,
                                0.22222211130259878, 0.18182889455674947, 0.15331710618210773,
                                0.14616585424888623);
    return hn::MulAdd(s, hn::MulSub(square, higher, excess), excess);
  }
}

/// Joins the exponent of a binade and the natural logarithm of its fraction.
struct BaseE {
  template <class V>
  static HWY_INLINE V join(V exponent, V natural) {
    return hn::MulAdd(exponent, splat<V>(std::numbers::ln2), natural);
  }
};

/// Exact for powers of 2.
struct Base2 {
  template <class V>
  static HWY_INLINE V join(V exponent, V natural) {
    return hn::MulAdd(natural, splat<V>(std::numbers::log2e), exponent);
  }
};

/// Exact for powers of 10.
struct Base10 {
  template <class V>
  static HWY_INLINE V join(V exponent, V natural) {
    // The two sum to log10(2), and the first is short enough to multiply an exponent exactly.
    const V high = splat<V>(0x1.344p-2);
    const V low = splat<V>(0x1.3509f79fef312p-18);
    return hn::MulAdd(exponent, high,
                      hn::MulAdd(natural, splat<V>(std::numbers::log10e), exponent * low));
  }
};

template <class Base, class V>
static HWY_NOINLINE V extreme_log(V x) {
  const auto [fraction, exponent] = binade_of(x);
  return logarithm_or_special(x, Base::join(exponent, log_near_one(fraction - splat<V>(1))));
}

/// `result` where `x` is positive and normal, and its logarithm elsewhere.
template <class Base, class V>
HWY_INLINE V or_extreme_log(V x, V result) {
  const hn::DFromV<V> d;
  const auto is_normal =
      hn::And(x >= splat<V>(std::numeric_limits<hn::TFromV<V>>::min()), x < hn::Inf(d));
  if (HWY_LIKELY(hn::AllTrue(d, is_normal))) return result;
  return hn::IfThenElse(is_normal, result, extreme_log<Base>(x));
}

template <class Base = BaseE, class V>
HWY_INLINE V log(V x) {
  const auto [fraction, exponent] = normal_binade(x);
  return or_extreme_log<Base>(x, Base::join(exponent, log_near_one(fraction - splat<V>(1))));
}

template <class V>
HWY_INLINE V log1p(V x) {
  const V one = splat<V>(1);
  const V sum = x + one;
  const auto [fraction, exponent] = normal_binade(sum);
  // What rounding the sum lost is put back. Outside the binade of 1, a rough scale does.
  const V scale = hn::IfThenElse(fraction == sum, one, fraction * hn::ApproximateReciprocal(sum));
  const V excess = hn::MulAdd(x - (sum - one), scale, fraction - one);
  const V result = BaseE::join(exponent, log_near_one(excess));
  return or_extreme_log<BaseE>(sum, hn::IfThenElse(x == splat<V>(0), x, result));
}

/// Where reducing the angle loses accuracy: far out, and close to a zero of the function.
template <class V>
HWY_INLINE auto is_hard_angle(V x, V result) {
  const V magnitude = hn::Abs(x);
  const auto is_near_zero =
      hn::Abs(result) < magnitude * splat<V>(is_single<V> ? 0x1p-19 : 0x1p-30);
  return hn::Or(is_near_zero, hn::Not(magnitude < splat<V>(is_single<V> ? 8000 : 39000)));
}

template <class V>
HWY_INLINE V tanh(V x) {
  // From here on it rounds to 1. NaN stays.
  const V limit = splat<V>(20);
  const V magnitude = hn::IfThenElse(hn::Abs(x) > limit, limit, hn::Abs(x));
  const SplitExponential<V> parts = split_exponential(magnitude + magnitude);
  const V scale = parts.scaled(splat<V>(1));
  const V rise = hn::MulAdd(parts.excess, scale, scale - splat<V>(1));
  return hn::CopySign(rise / (rise + splat<V>(2)), x);
}

/// For f32. The polynomials are minimax fits of `erf(x) / x - 1` in `x * x` below 1, and of
/// `log(erfc(x))` in `x - 1` up to 4, where erf rounds to 1.
template <class V>
HWY_INLINE V erf(V x) {
  static_assert(is_single<V>);
  const V one = splat<V>(1);
  const V magnitude = hn::Abs(x);
  const V excess = polynomial(x * x, 0.128379166, -0.376126271, 0.112836002, -0.0268544446,
                              0.00518953534, -0.000802084128, 7.88911953e-05);
  const V log_complement =
      polynomial(hn::Min(magnitude, splat<V>(4)) - one, -1.84960561, -2.63895853, -0.84322697,
                 -0.0410259191, 0.00902601427, -0.00115042412);
  const V large = hn::CopySignToAbs(one - hn::Exp(hn::DFromV<V>(), log_complement), x);
  return hn::IfThenElse(magnitude >= one, large, hn::MulAdd(excess, x, x));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = splat<V>(1);
  const V decay = exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat<V>(0), decay, one) / (one + decay);
}

template <class V>
HWY_INLINE V logaddexp(V a, V b) {
  // Equal infinities have no difference.
  const V distance = hn::IfThenZeroElse(a == b, hn::Abs(a - b));
  return maximum(a, b) + log1p(exp(hn::Neg(distance)));
}

template <class V>
HWY_INLINE V hypot(V a, V b) {
  constexpr double limit = is_single<V> ? 0x1p40 : 0x1p450;
  constexpr double factor = is_single<V> ? 0x1p90 : 0x1p700;
  const V longer = hn::Max(hn::Abs(a), hn::Abs(b));
  const auto by_size = [&](double if_large, double if_small) HWY_ATTR {
    const V otherwise =
        hn::IfThenElse(longer < splat<V>(1 / limit), splat<V>(if_small), splat<V>(1));
    return hn::IfThenElse(longer > splat<V>(limit), splat<V>(if_large), otherwise);
  };
  const V scale = by_size(1 / factor, factor);
  const V x = a * scale;
  const V y = b * scale;
  const V length = hn::Sqrt(hn::MulAdd(x, x, y * y)) * by_size(factor, 1 / factor);
  return hn::IfThenElse(hn::Or(hn::IsInf(a), hn::IsInf(b)), hn::Inf(hn::DFromV<V>()), length);
}

/// `2^x` as `scale * 2^rest`, where `rest` is within a half of 0.
template <class V>
struct SplitPower {
  V scale;
  V rest;
};

/// For f32 from -125 to 127.
template <class V>
HWY_INLINE SplitPower<V> split_power(V x) {
  static_assert(is_single<V>);
  // The sum rounds to a whole number, and holds that number's biased exponent in its lowest bits.
  const V shifter = splat<V>(0x1.8p23 + 127);
  const V shifted = x + shifter;
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Like<std::int32_t, V>(), shifted));
  return {.scale = hn::BitCast(hn::DFromV<V>(), exponent), .rest = x - (shifted - shifter)};
}

/// Within 2 ULP for f32 from -125 to 127, and NaN for NaN. Any other operand gives nonsense.
template <class V>
HWY_INLINE V power_of_two(V x) {
  const auto [scale, rest] = split_power(x);
  return polynomial(rest, 1, 0.693146978, 0.240222421, 0.0555073373, 0.00967151265, 0.00132647312) *
         scale;
}

inline constexpr int exponential_lift = 32;

/// `2^exponential_lift * exp(x)` for f32 up to 0, within a few ULP. The lift keeps it from being
/// subnormal, and it is 0 where `exp(x)` rounds to 0.
template <class V>
HWY_INLINE V lifted_exp(V x) {
  static_assert(is_single<V>);
  const V shifter = splat<V>(0x1.8p23 + 127 + exponential_lift);
  const V shifted = hn::MulAdd(x, splat<V>(std::numbers::log2e), shifter);
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Like<std::int32_t, V>(), shifted));
  const V whole = shifted - shifter;
  // The leading part of the logarithm has so few bits that its multiples are exact.
  constexpr double leading = 0x1.63p-1;
  const V rest = hn::NegMulAdd(whole, splat<V>(std::numbers::ln2 - leading),
                               hn::NegMulAdd(whole, splat<V>(leading), x));
  const V power =
      polynomial(rest, 1, 0.999999708, 0.499991496, 0.166676362, 0.0418979293, 0.00829031722);
  return hn::IfThenZeroElse(x < splat<V>(-104), power * hn::BitCast(hn::DFromV<V>(), exponent));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
