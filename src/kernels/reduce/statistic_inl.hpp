// The formulas of the statistics. Each summarises a `Terms`, which folds a function of its elements
// either along a row or down a strip of columns. Compiled once per target.
#if defined(TENON_STATISTIC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_STATISTIC_INL
#undef TENON_STATISTIC_INL
#else
#define TENON_STATISTIC_INL
#endif

#include "kernels/reduce/fold_inl.hpp"
#include "kernels/reduce/statistic.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Doubles = hn::Vec<hn::ScalableTag<double>>;

/// Of one tile, in the precision of its elements.
template <class V>
struct TileSummary {
  V centre;
  /// What rounding the centre lost.
  V residue;
  V spread;
};

template <class V>
HWY_INLINE TileSummary<V> around(V centre, V spread) {
  return {.centre = centre, .residue = splat<V>(0), .spread = spread};
}

struct WideSummary {
  Doubles centre;
  Doubles spread;
};

/// The greatest of numbers that are not negative.
struct Largest : Greatest {
  template <class T>
  static constexpr T identity = 0;
};

template <class Fold, class Terms>
HWY_INLINE auto fold_magnitudes(const Terms& terms) {
  return terms.fold(Fold(), [](typename Terms::V x) HWY_ATTR { return hn::Abs(x); });
}

/// The centre is the mean, and the spread the sum of squared deviations.
struct Variance {
  /// The deviations from a first mean give the spread, and correct that mean's rounding.
  template <class Terms, class V = typename Terms::V>
  static HWY_INLINE TileSummary<V> summarise(const Terms& terms, double /*order*/) {
    const V count = splat<V>(terms.count());
    const V rough = terms.fold(Sum(), [](V x) HWY_ATTR { return x; }) / count;
    const V deviations = terms.fold(Sum(), [&](V x) HWY_ATTR { return x - rough; });
    const V squares = terms.fold(Sum(), [&](V x) HWY_ATTR { return (x - rough) * (x - rough); });
    const V residue = deviations / count;
    const V spread = hn::IfThenElse(hn::IsInf(squares), squares, squares - (residue * deviations));
    return {.centre = rough, .residue = residue, .spread = maximum(spread, splat<V>(0))};
  }

  static HWY_INLINE WideSummary merge(WideSummary first, WideSummary second, const Merger& merger) {
    const double share = merger.second_count / (merger.first_count + merger.second_count);
    const Doubles gap = second.centre - first.centre;
    const Doubles between = splat<Doubles>(merger.first_count * share) * gap * gap;
    return {.centre = first.centre + (gap * splat<Doubles>(share)),
            .spread = first.spread + second.spread + between};
  }

  static HWY_INLINE WideSummary join(WideSummary real, WideSummary imag) {
    return {.centre = real.centre, .spread = real.spread + imag.spread};
  }

  static HWY_INLINE Doubles finish(WideSummary total, double count, const Statistic& statistic) {
    const Doubles variance =
        total.spread / splat<Doubles>(std::max(count - statistic.correction, 0.0));
    return statistic.takes_root ? hn::Sqrt(variance) : variance;
  }
};

/// The centre is the maximum, and the spread the sum of `exp(x - centre)`.
struct Logsumexp {
  /// An infinite peak is its own term, not NaN.
  template <class V>
  static HWY_INLINE V term(V x, V peak) {
    return exp(hn::IfThenZeroElse(x == peak, x - peak));
  }

  template <class Terms, class V = typename Terms::V>
  static HWY_INLINE TileSummary<V> summarise(const Terms& terms, double /*order*/) {
    const V peak = terms.fold(Greatest(), [](V x) HWY_ATTR { return x; });
    return around(peak, terms.fold(Sum(), [&](V x) HWY_ATTR { return term(x, peak); }));
  }

  static HWY_INLINE WideSummary merge(WideSummary first, WideSummary second,
                                      const Merger& /*merger*/) {
    const Doubles peak = maximum(first.centre, second.centre);
    return {.centre = peak,
            .spread = (first.spread * term(first.centre, peak)) +
                      (second.spread * term(second.centre, peak))};
  }

  static HWY_INLINE Doubles finish(WideSummary total, double /*count*/,
                                   const Statistic& /*statistic*/) {
    return total.centre + log(total.spread);
  }
};

/// A norm that is a fold of the magnitudes, kept in the spread: of order 1, or infinite.
template <class Fold>
struct FoldedNorm {
  template <class Terms, class V = typename Terms::V>
  static HWY_INLINE TileSummary<V> summarise(const Terms& terms, double /*order*/) {
    return around(splat<V>(0), fold_magnitudes<Fold>(terms));
  }

  static HWY_INLINE WideSummary merge(WideSummary first, WideSummary second,
                                      const Merger& /*merger*/) {
    return {.centre = first.centre, .spread = Fold::combine(first.spread, second.spread)};
  }

  static HWY_INLINE Doubles finish(WideSummary total, double /*count*/,
                                   const Statistic& /*statistic*/) {
    return total.spread;
  }
};

/// `magnitude / scale`, but 1 where both are 0 or both are infinite.
template <class V>
HWY_INLINE V relative(V magnitude, V scale) {
  return hn::IfThenElse(magnitude == scale, splat<V>(1), magnitude / scale);
}

/// The centre is a scale, and the spread the sum of `(x / centre)^2`.
struct EuclideanNorm {
  /// The scale is 1 where the plain sum is far from both ends of the range, which saves two passes.
  template <class Terms, class V = typename Terms::V>
  static HWY_INLINE TileSummary<V> summarise(const Terms& terms, double /*order*/) {
    constexpr double limit = is_single<V> ? 0x1p90 : 0x1p900;
    const V one = splat<V>(1);
    const V plain = terms.fold(Sum(), [](V x) HWY_ATTR { return x * x; });
    const auto is_safe = hn::And(plain > splat<V>(1 / limit), plain < splat<V>(limit));
    if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), is_safe))) return around(one, plain);
    const V scale = hn::IfThenElse(is_safe, one, fold_magnitudes<Largest>(terms));
    if (hn::AllTrue(hn::DFromV<V>(), hn::Or(is_safe, scale == splat<V>(0)))) {
      return around(scale, plain);
    }
    return around(scale, terms.fold(Sum(), [&](V x) HWY_ATTR {
      const V ratio = relative(hn::Abs(x), scale);
      return ratio * ratio;
    }));
  }

  static HWY_INLINE Doubles rescaled(WideSummary summary, Doubles scale) {
    const Doubles ratio = relative(summary.centre, scale);
    return summary.spread * ratio * ratio;
  }

  static HWY_INLINE WideSummary join(WideSummary first, WideSummary second) {
    const Doubles scale = maximum(first.centre, second.centre);
    return {.centre = scale, .spread = rescaled(first, scale) + rescaled(second, scale)};
  }

  static HWY_INLINE WideSummary merge(WideSummary first, WideSummary second,
                                      const Merger& /*merger*/) {
    return join(first, second);
  }

  static HWY_INLINE Doubles finish(WideSummary total, double /*count*/,
                                   const Statistic& /*statistic*/) {
    return total.centre * hn::Sqrt(total.spread);
  }
};

/// The centre is the magnitude with the greatest power, and the spread the sum of
/// `(|x| / centre)^order`, in which no term is over 1.
struct PowerNorm {
  /// For an order near 0, even a ratio that leaves the range has a power that counts.
  template <class V>
  static HWY_NOINLINE V term(V magnitude, V scale, V order) {
    using Limits = std::numeric_limits<hn::TFromV<V>>;
    const V ratio = relative(magnitude, scale);
    const auto is_lost =
        hn::And(hn::Or(ratio < splat<V>(Limits::min()), hn::IsInf(ratio)), magnitude > splat<V>(0));
    V logarithm = log(ratio);
    if (HWY_UNLIKELY(!hn::AllFalse(hn::DFromV<V>(), is_lost))) {
      logarithm = hn::IfThenElse(is_lost, log(magnitude) - log(scale), logarithm);
    }
    return exp(hn::IfThenZeroElse(ratio == splat<V>(1), order * logarithm));
  }

  template <class Terms, class V = typename Terms::V>
  static HWY_INLINE TileSummary<V> summarise(const Terms& terms, double order) {
    const V scale = order > 0 ? fold_magnitudes<Largest>(terms) : fold_magnitudes<Least>(terms);
    const V exponent = splat<V>(order);
    return around(
        scale, terms.fold(Sum(), [&](V x) HWY_ATTR { return term(hn::Abs(x), scale, exponent); }));
  }

  static HWY_INLINE WideSummary merge(WideSummary first, WideSummary second, const Merger& merger) {
    const Doubles order = splat<Doubles>(merger.order);
    const Doubles scale = merger.order > 0 ? maximum(first.centre, second.centre)
                                           : minimum(first.centre, second.centre);
    return {.centre = scale,
            .spread = (first.spread * term(first.centre, scale, order)) +
                      (second.spread * term(second.centre, scale, order))};
  }

  /// The root is applied in two halves, since it may overflow where the result does not.
  static HWY_INLINE Doubles finish(WideSummary total, double /*count*/,
                                   const Statistic& statistic) {
    const Doubles half = exp(log(total.spread) / splat<Doubles>(2 * statistic.order));
    const auto is_settled = hn::Or(total.centre == splat<Doubles>(0), hn::IsInf(total.centre));
    return hn::IfThenElse(is_settled, total.centre, total.centre * half * half);
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
