// Sums and products that keep what their rounding lost. Compiled once per target.
#if defined(TENON_EXTENDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_EXTENDED_INL
#undef TENON_EXTENDED_INL
#else
#define TENON_EXTENDED_INL
#endif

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

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
