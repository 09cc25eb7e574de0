// A quick exponential, for operands that are known to be in range. Compiled once per target.
#if defined(TENON_POWER_OF_TWO_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_POWER_OF_TWO_INL
#undef TENON_POWER_OF_TWO_INL
#else
#define TENON_POWER_OF_TWO_INL
#endif

#include <numbers>

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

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
