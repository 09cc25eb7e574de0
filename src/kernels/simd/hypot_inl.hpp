// The length of a vector in the plane, without early overflow or underflow. Compiled once per
// target.
#if defined(TENON_HYPOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_HYPOT_INL
#undef TENON_HYPOT_INL
#else
#define TENON_HYPOT_INL
#endif

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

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

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
