// A quick exponential, for operands that are known to be in range. Compiled once per target.
#if defined(TENON_POWER_OF_TWO_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_POWER_OF_TWO_INL
#undef TENON_POWER_OF_TWO_INL
#else
#define TENON_POWER_OF_TWO_INL
#endif

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Within 2 ULP for f32 from -125 to 127, and NaN for NaN. Any other operand gives nonsense.
template <class V>
HWY_INLINE V power_of_two(V x) {
  static_assert(is_single<V>);
  // The sum rounds to a whole number, and holds that number's biased exponent in its lowest bits.
  const V shifter = splat<V>(0x1.8p23 + 127);
  const V shifted = x + shifter;
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Like<std::int32_t, V>(), shifted));
  return polynomial(x - (shifted - shifter), 1, 0.693146978, 0.240222421, 0.0555073373,
                    0.00967151265, 0.00132647312) *
         hn::BitCast(hn::DFromV<V>(), exponent);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
