// Folding a row of lanes into one. Compiled once per target.
#if defined(TENON_FOLD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_FOLD_INL
#undef TENON_FOLD_INL
#else
#define TENON_FOLD_INL
#endif

#include <limits>

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

struct Sum {
  template <class T>
  static constexpr T identity = 0;
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return a + b;
  }
};

struct Product {
  template <class T>
  static constexpr T identity = 1;
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return a * b;
  }
};

struct Greatest {
  template <class T>
  static constexpr T identity = std::is_integral_v<T> ? std::numeric_limits<T>::lowest()
                                                      : -std::numeric_limits<T>::infinity();
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return maximum(a, b);
  }
};

struct Least {
  template <class T>
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return minimum(a, b);
  }
};

/// Combines the halves of a vector until `width` lanes are left.
template <class Fold, std::size_t width = 1, class V>
HWY_INLINE auto fold_lanes(V value) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == width) {
    return value;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return fold_lanes<Fold, width>(
        Fold::combine(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
  }
}

/// Folds a row into one vector. Four chains hide the latency, and shorten each sum.
template <class Fold, class T>
HWY_INLINE auto fold_vectors(const T* row, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto identity = hn::Set(d, Fold::template identity<T>);
  std::array chains{identity, identity, identity, identity};
  int64_t index = 0;
  for (; index + (4 * lanes) <= count; index += 4 * lanes) {
    for (int64_t chain = 0; chain < 4; ++chain) {
      chains[chain] = Fold::combine(chains[chain], hn::LoadU(d, row + index + (chain * lanes)));
    }
  }
  for (; index + lanes <= count; index += lanes) {
    chains[0] = Fold::combine(chains[0], hn::LoadU(d, row + index));
  }
  if (index < count) {
    chains[1] = Fold::combine(chains[1], hn::LoadNOr(identity, d, row + index, count - index));
  }
  return Fold::combine(Fold::combine(chains[0], chains[1]), Fold::combine(chains[2], chains[3]));
}

template <class Fold, class T>
HWY_NOINLINE T fold_row(const T* row, int64_t count) {
  return hn::GetLane(fold_lanes<Fold>(fold_vectors<Fold>(row, count)));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
