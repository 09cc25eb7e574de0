// Sums and products that keep what their rounding lost, and the functions that need them: those
// of the tail of the normal distribution. Compiled once per target.
#if defined(TENON_EXTENDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_EXTENDED_INL
#undef TENON_EXTENDED_INL
#else
#define TENON_EXTENDED_INL
#endif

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
  const SplitExponential<V> decay = split_exponential(hn::Neg(magnitude * magnitude));
  const V tail = scaled_normal_tail(magnitude * splat<V>(std::numbers::sqrt2)) *
                 decay.scaled(decay.excess + one);
  const V large = hn::CopySignToAbs(one - (tail + tail), x);
  return hn::IfThenElse(hn::Abs(x) >= one, large, hn::MulAdd(excess, x, x));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
