// Folding the lanes of many vectors at once, for a third of the work of folding each alone.
// Compiled once per target.
#if defined(TENON_VECTOR_FOLDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_VECTOR_FOLDS_INL
#undef TENON_VECTOR_FOLDS_INL
#else
#define TENON_VECTOR_FOLDS_INL
#endif

#include <array>

#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class V>
using SquareOf = std::array<V, hn::MaxLanes(hn::DFromV<V>())>;
using VectorSquare = SquareOf<FloatVector>;

/// The fold of each vector, in the lanes of one. It uses them up.
template <class V, class Combine>
HWY_INLINE V folds_of(SquareOf<V>& vectors, const Combine& combine) {
  const hn::DFromV<V> d;
  if constexpr (hn::MaxLanes(d) > 1) {
    HWY_UNROLL(4)
    for (std::size_t count = vectors.size() / 2; count >= 1; count /= 2) {
      HWY_UNROLL(8)
      for (std::size_t index = 0; index < count; ++index) {
        const V low = vectors[2 * index];
        const V high = vectors[(2 * index) + 1];
        vectors[index] = combine(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
      }
    }
  }
  return vectors[0];
}

template <class V, std::size_t lanes>
HWY_INLINE V sums_of(std::array<V, lanes>& vectors) {
  return folds_of<V>(vectors, [](V one, V other) HWY_ATTR { return one + other; });
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
