// Real powers, which are exact wherever the dtype holds the result. Compiled once per target.
#if defined(TENON_POWER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_POWER_INL
#undef TENON_POWER_INL
#else
#define TENON_POWER_INL
#endif

#include <cstdint>
#include <numbers>

#include "kernels/simd/extended_inl.hpp"
#include "kernels/simd/logarithm_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// The two sum to log(2), and the first is short enough to multiply an exponent of f64 exactly.
inline constexpr double ln2_high = 0x1.62e42fefa38p-1;
inline constexpr double ln2_low = 0x1.ef35793c7673p-45;

/// The logarithm of a positive, finite f64, to about 64 bits. With `s = (f - 1) / (f + 1)`, that of
/// the fraction `f` is `2 * (s + s^3 / 3 + s^5 / 5 + ...)`.
template <class V>
HWY_INLINE Extended<V> extended_log(V x) {
  const V one = splat<V>(1);
  const Binade<V> parts = binade_of(x);
  const V numerator = parts.fraction - one;
  const Extended<V> denominator = exact_sum(splat<V>(2), numerator);
  const V s = numerator / denominator.high;
  const Extended<V> recovered = times(denominator, s);
  const V shortfall = (numerator - recovered.high) - recovered.low;

  const Extended<V> square = exact_product(s, s);
  const Extended<V> cube = times(square, s);
  const Extended<V> cubic_term = times(cube, splat<V>(2.0 / 3));
  constexpr double two_thirds_low = 0x1p-53 / 3;
  const V higher_terms =
      cube.high * polynomial(square.high, two_thirds_low, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11,
                             2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23);

  const Extended<V> linear = exact_sum(parts.exponent * splat<V>(ln2_high), s + s);
  const Extended<V> cubic = exact_sum(linear.high, cubic_term.high);
  // Rounding `s` changed the logarithm by `shortfall / (1 + s)`.
  const V roundings = hn::MulAdd(shortfall, polynomial(s, 1, -1, 1, -1, 1, -1),
                                 linear.low + cubic.low + cubic_term.low);
  return exact_sum(cubic.high,
                   hn::MulAdd(parts.exponent, splat<V>(ln2_low), roundings) + higher_terms);
}

/// Adding this to an f64 rounds it to a whole number, and leaves that in the lowest bits.
inline constexpr double whole_shifter = 0x1.8p52;

/// `2 ^ count`, for a whole `count` that is the exponent of a normal f64.
template <class V>
HWY_INLINE V power_of_two(V count) {
  const auto biased = hn::BitCast(Like<std::uint64_t, V>(), count + splat<V>(whole_shifter + 1023));
  return hn::BitCast(hn::DFromV<V>(), hn::ShiftLeft<52>(biased));
}

template <class V>
HWY_INLINE V nearest_whole(V x) {
  return (x + splat<V>(whole_shifter)) - splat<V>(whole_shifter);
}

/// The exponential in f64, for `abs(x) < 1000`, with little more error than its last rounding.
template <class V>
HWY_INLINE V extended_exp(Extended<V> x) {
  const V half = splat<V>(0.5);
  const V count = nearest_whole(x.high * splat<V>(std::numbers::log2e));
  const V rest = hn::NegMulAdd(count, splat<V>(ln2_high), x.high);
  const V rest_low = hn::NegMulAdd(count, splat<V>(ln2_low), x.low);

  const Extended<V> quadratic_term = exact_product(rest, rest * half);
  const V higher_terms = quadratic_term.high * rest *
                         polynomial(rest, 1 / 3.0, 1 / 12.0, 1 / 60.0, 1 / 360.0, 1 / 2520.0,
                                    1 / 20160.0, 1 / 181440.0, 1 / 1814400.0, 1 / 19958400.0,
                                    1 / 239500800.0, 1 / 3113510400.0, 1 / 43589145600.0);
  const Extended<V> linear = exact_sum(splat<V>(1), rest);
  const Extended<V> quadratic = exact_sum(linear.high, quadratic_term.high);
  const V low = (linear.low + quadratic.low + quadratic_term.low) + higher_terms;
  const V fraction = quadratic.high + hn::MulAdd(quadratic.high + low, rest_low, low);

  // In two factors, the scale reaches the subnormals and infinity.
  const V half_count = nearest_whole(count * half);
  return fraction * power_of_two(half_count) * power_of_two(count - half_count);
}

/// `|base| ^ exponent` for f32 operands in f64, which has digits to spare.
struct SinglePower {
  template <class V>
  static HWY_INLINE V apply(V base, V exponent) {
    return exp(exponent * log(hn::Abs(base)));
  }
};

/// `|base| ^ exponent`
template <class V>
HWY_INLINE V magnitude_power(V base, V exponent) {
  if constexpr (is_single<V>) {
    return in_double<SinglePower>(base, exponent);
  } else {
    const Extended<V> logarithm = extended_log(hn::Abs(base));
    const V estimate = exponent * logarithm_or_special(hn::Abs(base), logarithm.high);
    const V extreme =
        hn::IfThenZeroElse(estimate < splat<V>(0), estimate * hn::Inf(hn::DFromV<V>()));
    return hn::IfThenElse(hn::Abs(estimate) < splat<V>(1000),
                          extended_exp(times(logarithm, exponent)), extreme);
  }
}

template <class V>
HWY_INLINE V pow(V base, V exponent) {
  const hn::DFromV<V> d;
  const V one = splat<V>(1);
  const V half = exponent * splat<V>(0.5);
  const auto is_whole = hn::Trunc(exponent) == exponent;
  const auto is_odd = hn::AndNot(hn::Trunc(half) == half, is_whole);
  V result = magnitude_power(base, exponent);
  result = hn::IfThenElse(hn::And(hn::Abs(base) == one, is_whole), one, result);
  result = hn::IfThenElse(is_odd, hn::CopySign(result, base), result);
  const auto is_finite_negative = hn::And(base < hn::Zero(d), hn::IsFinite(base));
  result = hn::IfThenElse(hn::AndNot(is_whole, is_finite_negative), hn::NaN(d), result);
  return hn::IfThenElse(hn::Or(base == one, exponent == hn::Zero(d)), one, result);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
