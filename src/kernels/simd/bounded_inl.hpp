// Loads and stores that stop at the end of a row. Compiled once per target.
#if defined(TENON_BOUNDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BOUNDED_INL
#undef TENON_BOUNDED_INL
#else
#define TENON_BOUNDED_INL
#endif

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
inline constexpr std::int64_t lanes_of = hn::MaxLanes(hn::ScalableTag<T>());

/// `left` elements remain in the row. The lanes past them are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_bounded(D d, const hn::TFromD<D>* elements, std::size_t left) {
  return HWY_LIKELY(left >= hn::Lanes(d)) ? hn::LoadU(d, elements) : load_part(d, elements, left);
}

template <class V>
HWY_INLINE void store_bounded(V value, hn::TFromV<V>* elements, std::size_t left) {
  const hn::DFromV<V> d;
  if (HWY_LIKELY(left >= hn::Lanes(d))) {
    hn::StoreU(value, d, elements);
  } else {
    store_part(value, d, elements, left);
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
