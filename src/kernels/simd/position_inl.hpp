// Walking a row a vector at a time, without touching what follows it. Compiled once per target.
#if defined(TENON_POSITION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_POSITION_INL
#undef TENON_POSITION_INL
#else
#define TENON_POSITION_INL
#endif

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Up to one vector of a row. Only the last is partial.
template <class T, bool is_partial>
struct Position {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  int64_t index;
  int64_t count = hn::MaxLanes(D());

  HWY_INLINE V load(const void* row) const {
    const T* at = static_cast<const T*>(row) + index;
    return is_partial ? load_part(D(), at, count) : hn::LoadU(D(), at);
  }
  HWY_INLINE void store(V value, void* row) const {
    T* at = static_cast<T*>(row) + index;
    is_partial ? store_part(value, D(), at, count) : hn::StoreU(value, D(), at);
  }
  /// With zeros in the lanes past the row.
  HWY_INLINE V trim(V value) const {
    return is_partial ? hn::IfThenElseZero(hn::FirstN(D(), count), value) : value;
  }
  /// With `filler` in the lanes past the row.
  HWY_INLINE V pad(V value, V filler) const {
    return is_partial ? hn::IfThenElse(hn::FirstN(D(), count), value, filler) : value;
  }
};

template <class T, class Visit>
HWY_INLINE void for_each_vector(int64_t count, const Visit& visit) {
  constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) visit(Position<T, false>{index});
  if (index < count) visit(Position<T, true>{index, count - index});
}

/// The same, but `visit` takes four positions at once while there are as many.
template <class T, class Visit>
HWY_INLINE void for_each_four_vectors(int64_t count, const Visit& visit) {
  constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  using Whole = Position<T, false>;
  int64_t index = 0;
  for (; index + (4 * lanes) <= count; index += 4 * lanes) {
    visit(Whole{index}, Whole{index + lanes}, Whole{index + (2 * lanes)},
          Whole{index + (3 * lanes)});
  }
  for (; index + lanes <= count; index += lanes) visit(Whole{index});
  if (index < count) visit(Position<T, true>{index, count - index});
}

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
