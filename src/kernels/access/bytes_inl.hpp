// Vectors of bytes, for copies: weights in a file are seldom aligned. Compiled once per target.
#if defined(TENON_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BYTES_INL
#undef TENON_BYTES_INL
#else
#define TENON_BYTES_INL
#endif

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<std::uint8_t>;
using Bytes16 = hn::Full128<std::uint8_t>;
inline constexpr int64_t vector_bytes = hn::MaxLanes(Bytes());
inline constexpr bool has_avx512 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// The lane that holds an element of that size, or half of one.
template <int64_t size>
using Unit = hwy::UnsignedFromSize<std::min<int64_t>(size, 8)>;

template <class D>
HWY_INLINE auto load_bytes(D d, const std::byte* source) {
  return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(source));
}

template <class V>
HWY_INLINE void store_bytes(V bytes, std::byte* destination) {
  hn::StoreU(bytes, hn::DFromV<V>(), reinterpret_cast<std::uint8_t*>(destination));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
