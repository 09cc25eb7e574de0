// 64-bit integers that are small enough to pass through f64 by an addition. Without AVX-512, x86
// has no instruction that converts them. Compiled once per target.
#if defined(TENON_SMALL_INTEGER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SMALL_INTEGER_INL
#undef TENON_SMALL_INTEGER_INL
#else
#define TENON_SMALL_INTEGER_INL
#endif

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// In the sum of this and a small integer, the lowest bits are that integer's.
inline constexpr double integer_shifter = 0x1.8p52;

/// Whether every lane is in the range of an integer of 52 bits, or of 51 without a sign.
template <class V, class... Others>
HWY_INLINE bool are_small(V first, Others... others) {
  const Like<std::uint64_t, V> d;
  const auto bias = hn::Set(d, hwy::IsSigned<hn::TFromV<V>>() ? std::uint64_t{1} << 51 : 0);
  const auto bits = ((hn::BitCast(d, first) + bias) | ... | (hn::BitCast(d, others) + bias));
  return hn::AllTrue(d,
                     hn::ShiftRight<hwy::IsSigned<hn::TFromV<V>>() ? 52 : 51>(bits) == hn::Zero(d));
}

template <class V>
HWY_INLINE auto small_to_double(V value) {
  const Like<double, V> d;
  const auto shifter = hn::Set(d, integer_shifter);
  return hn::BitCast(d, value + hn::BitCast(hn::DFromV<V>(), shifter)) - shifter;
}

/// For whole numbers whose magnitude is 2^51 at most.
template <class D, class V>
HWY_INLINE hn::Vec<D> double_to_small(D d, V value) {
  const V shifter = splat<V>(integer_shifter);
  return hn::BitCast(d, value + shifter) - hn::BitCast(d, shifter);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
