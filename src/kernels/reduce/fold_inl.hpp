// Folding a row of lanes into one. Compiled once per target.
#if defined(TENON_FOLD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_FOLD_INL
#undef TENON_FOLD_INL
#else
#define TENON_FOLD_INL
#endif

#include <cmath>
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
  /// The same, unless either is NaN.
  template <class V>
  static HWY_INLINE V of_numbers(V a, V b) {
    return hn::Max(a, b);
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
  template <class V>
  static HWY_INLINE V of_numbers(V a, V b) {
    return hn::Min(a, b);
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

/// Elements that are folded in their own type. Another source may widen them as it loads.
template <class T>
struct Lanes {
  using Element = T;
  using D = hn::ScalableTag<T>;

  static HWY_INLINE hn::Vec<D> load(const T* first) { return hn::LoadU(D(), first); }
  static HWY_INLINE hn::Vec<D> load(const T* first, int64_t count) {
    return load_part(D(), first, count);
  }
};

struct Unwatched {
  template <class V>
  HWY_INLINE void operator()(V /*one*/, V /*other*/) const {}
};

/// Folds a row into one vector. Four chains hide the latency, and shorten each sum. `watch` sees
/// every vector, two at a time.
template <class Fold, class T, class Source = Lanes<T>, class Watch = Unwatched>
HWY_INLINE auto fold_vectors(const T* row, int64_t count, const Watch& watch = {}) {
  const typename Source::D d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto identity = hn::Set(d, Fold::template identity<hn::TFromD<decltype(d)>>);
  std::array chains{identity, identity, identity, identity};
  int64_t index = 0;
  for (; index + (4 * lanes) <= count; index += 4 * lanes) {
    for (int64_t chain = 0; chain < 4; chain += 2) {
      const auto first = Source::load(row + index + (chain * lanes));
      const auto second = Source::load(row + index + ((chain + 1) * lanes));
      watch(first, second);
      chains[chain] = Fold::combine(chains[chain], first);
      chains[chain + 1] = Fold::combine(chains[chain + 1], second);
    }
  }
  for (; index + lanes <= count; index += lanes) {
    const auto next = Source::load(row + index);
    watch(next, next);
    chains[0] = Fold::combine(chains[0], next);
  }
  if (index < count) {
    const int64_t rest = count - index;
    const auto last =
        hn::IfThenElse(hn::FirstN(d, rest), Source::load(row + index, rest), identity);
    watch(last, last);
    chains[1] = Fold::combine(chains[1], last);
  }
  return Fold::combine(Fold::combine(chains[0], chains[1]), Fold::combine(chains[2], chains[3]));
}

/// A maximum or minimum that takes no care of NaN.
template <class Fold>
struct OfNumbers : Fold {
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return Fold::of_numbers(a, b);
  }
};

template <class Fold, class T, class Source = Lanes<T>>
HWY_NOINLINE auto fold_row(const T* row, int64_t count) {
  const typename Source::D d;
  using V = hn::Vec<decltype(d)>;
  if constexpr (hwy::IsFloat<hn::TFromV<V>>() && requires(V x) { Fold::of_numbers(x, x); }) {
    auto is_nan = hn::MaskFalse(d);
    const V extremes = fold_vectors<OfNumbers<Fold>, T, Source>(
        row, count, [&](V a, V b) HWY_ATTR { is_nan = hn::Or(is_nan, hn::IsEitherNaN(a, b)); });
    if (HWY_LIKELY(hn::AllFalse(d, is_nan)))
      return hn::GetLane(fold_lanes<OfNumbers<Fold>>(extremes));
    for (;; ++row) {
      const auto element = hn::GetLane(Source::load(row, 1));
      if (std::isnan(element)) return element;
    }
  } else {
    return hn::GetLane(fold_lanes<Fold>(fold_vectors<Fold, T, Source>(row, count)));
  }
}

/// The source of a fold that gives 0 and 1.
struct Truths {
  using Element = std::uint8_t;
  using D = hn::ScalableTag<Element>;

  static HWY_INLINE hn::Vec<D> load(const Element* first) {
    return hn::Min(hn::LoadU(D(), first), hn::Set(D(), 1));
  }
  static HWY_INLINE hn::Vec<D> load(const Element* first, int64_t count) {
    return hn::Min(load_part(D(), first, count), hn::Set(D(), 1));
  }
};

/// The position of the first that is `wanted`, or `count`.
template <bool wanted>
int64_t find_truth(const std::byte* elements, int64_t count) {
  const Truths::D d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto* row = reinterpret_cast<const std::uint8_t*>(elements);
  for (int64_t index = 0; index < count; index += lanes) {
    const auto is_false = load_first(d, row + index, std::min(lanes, count - index)) == hn::Zero(d);
    const auto found = wanted ? hn::Not(is_false) : is_false;
    if (!hn::AllFalse(d, found))
      return std::min<int64_t>(index + hn::FindKnownFirstTrue(d, found), count);
  }
  return count;
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
