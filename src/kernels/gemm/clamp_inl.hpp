// Applying clamp bounds in registers. Compiled once per target.
#if defined(TENON_CLAMP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CLAMP_INL
#undef TENON_CLAMP_INL
#else
#define TENON_CLAMP_INL
#endif

#include "kernels/gemm/epilogue.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// For bounds that are not NaN.
template <class V>
HWY_INLINE V clamped(V x, V low, V high) {
  // The instructions of x86 give their second operand where either is NaN.
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2) return hn::Min(high, hn::Max(low, x));
  return minimum(maximum(x, low), high);
}

/// `for_each(change)` calls `change` on each of some vectors.
template <class V, class ForEach>
HWY_INLINE void clamp_each(const ClampBounds* bounds, const ForEach& for_each) {
  if (bounds == nullptr) return;
  if (bounds->negative_slope != 1) {
    const V slope = splat<V>(bounds->negative_slope);
    for_each([&](V& x) HWY_ATTR { x = hn::IfThenElse(x < splat<V>(0), x * slope, x); });
  }
  const V low = splat<V>(bounds->low);
  const V high = splat<V>(bounds->high);
  for_each([&](V& x) HWY_ATTR { x = clamped(x, low, high); });
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
