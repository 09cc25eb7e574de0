// Logarithms in other bases, and of sums of exponentials. Compiled once per target.
#if defined(TENON_LOGARITHM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_LOGARITHM_INL
#undef TENON_LOGARITHM_INL
#else
#define TENON_LOGARITHM_INL
#endif

#include <limits>
#include <numbers>

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// A number as `fraction * 2 ^ exponent`, with the fraction as close to 1 as can be.
template <class V>
struct Binade {
  V fraction;
  V exponent;
};

/// For positive, finite `x`.
template <class V>
HWY_INLINE Binade<V> binade_of(V x) {
  using T = hn::TFromV<V>;
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  const hn::DFromV<V> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const auto is_subnormal = x < splat<V>(std::numeric_limits<T>::min());
  const auto bits = hn::BitCast(integers, hn::IfThenElse(is_subnormal, x * splat<V>(0x1p64), x));
  const auto least_fraction = hn::BitCast(integers, splat<V>(std::numbers::sqrt2 / 2));
  const auto exponent = hn::ShiftRight<fraction_bits>(bits - least_fraction);
  return {.fraction = hn::BitCast(d, bits - hn::ShiftLeft<fraction_bits>(exponent)),
          .exponent = hn::ConvertTo(d, exponent) - hn::IfThenElseZero(is_subnormal, splat<V>(64))};
}

/// Exact for powers of 2.
template <class V>
HWY_INLINE V log2(V x) {
  const Binade<V> parts = binade_of(x);
  const V natural = hn::Log(hn::DFromV<V>(), parts.fraction);
  return logarithm_or_special(x,
                              hn::MulAdd(natural, splat<V>(std::numbers::log2e), parts.exponent));
}

/// Exact for powers of 10.
template <class V>
HWY_INLINE V log10(V x) {
  // The two sum to log10(2), and the first is short enough to multiply an exponent exactly.
  const V high = splat<V>(0x1.344p-2);
  const V low = splat<V>(0x1.3509f79fef312p-18);
  const Binade<V> parts = binade_of(x);
  const V natural = hn::Log(hn::DFromV<V>(), parts.fraction);
  const V rest = hn::MulAdd(natural, splat<V>(std::numbers::log10e), parts.exponent * low);
  return logarithm_or_special(x, hn::MulAdd(parts.exponent, high, rest));
}

template <class V>
HWY_INLINE V logaddexp(V a, V b) {
  // Equal infinities have no difference.
  const V distance = hn::IfThenZeroElse(a == b, hn::Abs(a - b));
  return maximum(a, b) + log1p(exp(hn::Neg(distance)));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
