// Sums and products that keep what their rounding lost, and the functions that need them: powers,
// and those of the tail of the normal distribution. Compiled once per target.
#if defined(TENON_EXTENDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_EXTENDED_INL
#undef TENON_EXTENDED_INL
#else
#define TENON_EXTENDED_INL
#endif

#include <cstdint>
#include <numbers>
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// The number `high + low`, which has about twice the digits of a lane.
template <class V>
struct Extended {
  V high;
  V low;
};

/// For `abs(larger) >= abs(smaller)`, or a `larger` of 0.
template <class V>
HWY_INLINE Extended<V> exact_sum(V larger, V smaller) {
  const V sum = larger + smaller;
  return {.high = sum, .low = smaller - (sum - larger)};
}

/// Cuts the digits in two, so that the products of such halves are exact.
template <class V>
HWY_INLINE Extended<V> halves_of(V x) {
  const V spread = x * splat<V>(is_single<V> ? 0x1p12 + 1 : 0x1p27 + 1);
  const V high = spread - (spread - x);
  return {.high = high, .low = x - high};
}

/// For factors and products far from overflow.
template <class V>
HWY_INLINE Extended<V> exact_product(V a, V b) {
  const V product = a * b;
  if constexpr (HWY_NATIVE_FMA) {
    return {.high = product, .low = hn::MulSub(a, b, product)};
  } else {
    const Extended<V> x = halves_of(a);
    const Extended<V> y = halves_of(b);
    const V most = ((x.high * y.high) - product) + (x.high * y.low) + (x.low * y.high);
    return {.high = product, .low = most + (x.low * y.low)};
  }
}

template <class V>
HWY_INLINE Extended<V> times(Extended<V> a, V b) {
  const Extended<V> product = exact_product(a.high, b);
  return {.high = product.high, .low = hn::MulAdd(a.low, b, product.low)};
}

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
HWY_INLINE V whole_power_of_two(V count) {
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
  return fraction * whole_power_of_two(half_count) * whole_power_of_two(count - half_count);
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

/// It is exact wherever the dtype holds the result.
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

/// Beyond this, the tail underflows to zero.
template <class V>
inline constexpr double normal_tail_end = is_single<V> ? 14.5 : 39;

/// The probability that a standard normal exceeds `x`, times `exp(x * x / 2)`. These are minimax
/// fits from 0 to `normal_tail_end`, with no negative term to cancel.
template <class V>
HWY_INLINE V scaled_normal_tail(V x) {
  if constexpr (is_single<V>) {
    return polynomial(x, 0.5, 0.437583717, 0.182681554, 0.0404388492, 0.00408514407) /
           polynomial(x, 1, 1.67305228, 1.20026177, 0.468002243, 0.101371744, 0.0102398151);
  } else {
    return polynomial(x, 0.5, 0.7746085367801362, 0.59365465664024901, 0.28904824688465796,
                      0.09756953221421668, 0.023582038401797996, 0.0040805606353993627,
                      0.00048912183408397985, 3.7133164542465202e-5, 1.3801115166803496e-6) /
           polynomial(x, 1, 2.3471016343631311, 2.5600254699742694, 1.7131119946064836,
                      0.7812306597854577, 0.25461282694775128, 0.060330532427183404,
                      0.010321527693893535, 0.0012295060458058391, 9.3079040166506196e-5,
                      3.4594265498652896e-6);
  }
}

/// `x` times the probability that a standard normal is below it.
template <class V>
HWY_INLINE V gelu(V x) {
  const V minus_half = splat<V>(-0.5);
  const V magnitude = hn::Min(hn::Abs(x), splat<V>(normal_tail_end<V>));
  const Extended<V> square = exact_product(magnitude, magnitude);
  const V factor = magnitude * scaled_normal_tail(magnitude);
  // The exponential magnifies the rounding of its argument, so that is made up for.
  const V corrected = hn::MulAdd(factor, square.low * minus_half, factor);
  const V decay = hn::Exp(hn::DFromV<V>(), square.high * minus_half);
  return hn::CopySign(hn::NegMulAdd(corrected, decay, hn::IfThenZeroElse(x < splat<V>(0), x)), x);
}

/// `erf` for f64. The polynomial is a fit of `erf(x) / x - 1` in `x * x` below 1.
template <class V>
HWY_INLINE V double_erf(V x) {
  const V one = splat<V>(1);
  const V excess =
      polynomial(x * x, 0.12837916709551257, -0.3761263890318354, 0.11283791670945006,
                 -0.02686617064323777, 0.0052239776071164227, -0.00085483259753896921,
                 0.00012055294904839708, -1.492473690741966e-5, 1.6447424703317362e-6,
                 -1.6208483801871706e-7, 1.3720064546777686e-8, -7.7958988270021422e-10);
  const V magnitude = hn::Min(hn::Abs(x), splat<V>(6));
  const V tail = scaled_normal_tail(magnitude * splat<V>(std::numbers::sqrt2)) *
                 hn::Exp(hn::DFromV<V>(), hn::Neg(magnitude * magnitude));
  const V large = hn::CopySignToAbs(one - (tail + tail), x);
  return hn::IfThenElse(hn::Abs(x) >= one, large, hn::MulAdd(excess, x, x));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
