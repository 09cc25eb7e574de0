// The formulas of softmax, and of layer and RMS norm. Compiled once per target.
#if defined(TENON_NORMALISE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_NORMALISE_INL
#undef TENON_NORMALISE_INL
#else
#define TENON_NORMALISE_INL
#endif

#include <cmath>

#include "kernels/norm/normalise.hpp"
#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Sums that take turns, which hides the latency.
template <class V>
class TwoChains {
 public:
  HWY_INLINE TwoChains() : next_(splat<V>(0)), waiting_(splat<V>(0)) {}

  template <class Add>
  HWY_INLINE void extend(const Add& add) {
    const V sum = add(next_);
    next_ = waiting_;
    waiting_ = sum;
  }
  HWY_INLINE V total() const { return next_ + waiting_; }

 private:
  V next_;
  V waiting_;
};

template <class V>
HWY_INLINE double sum_of_lanes(V sums) {
  return hn::GetLane(fold_lanes<Sum>(sums));
}

/// Calls `visit(first, count)` for each part of a row that is summed on its own.
template <class Visit>
HWY_INLINE void for_each_part(int64_t count, const Visit& visit) {
  for (int64_t first = 0; first < count; first += longest_norm_part)
    visit(first, std::min(longest_norm_part, count - first));
}

/// What goes on beside accumulating a row. That is the stage with the most arithmetic, so it is the
/// one in which to fetch the memory that the others will wait for.
template <class T>
struct Meanwhile {
  const T* next_input;
  const T* output;
  /// Room for the terms of a formula that keeps them, in whole vectors. It may be null.
  T* terms;

  HWY_INLINE void fetch(int64_t index) const {
    __builtin_prefetch(next_input + index);
    __builtin_prefetch(output + index, 1);
  }
};

// A formula takes a row through stages: `centre` gives a first statistic, `accumulate` sums around
// it, `summarise` joins the lanes of those, `factors` gives what each element needs of the summary,
// and `write` the results.

/// A NaN may be lost, but then it spoils the sum of the exponentials.
struct Peak : Greatest {
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::Max(a, b);
  }
};

template <class T>
struct Softmax {
  using V = hn::Vec<hn::ScalableTag<T>>;
  /// Whether `accumulate` can leave the exponentials, in whole vectors, for `scale_terms`.
  static constexpr bool keeps_terms = true;
  /// Exponentials are this many times too large.
  static constexpr double lift = is_single<V> ? int64_t{1} << exponential_lift : 1;

  struct Factors {
    T peak;
    T norm;
  };

  static HWY_INLINE V exponential(V x) {
    if constexpr (is_single<V>) {
      return lifted_exp(x);
    } else {
      return exp(x);
    }
  }

  static HWY_INLINE T centre(const T* x, int64_t count) {
    return hn::GetLane(fold_lanes<Peak>(fold_vectors<Peak>(x, count)));
  }

  static HWY_INLINE V accumulate(const T* x, int64_t count, T peak, Meanwhile<T> meanwhile) {
    // A part that is all masked out must add 0 to the others, not NaN.
    const V shift = splat<V>(peak == Peak::identity<T> ? 0 : peak);
    V total = splat<V>(0);
    for_each_part(count, [&](int64_t first, int64_t length) HWY_ATTR {
      V sum = splat<V>(0);
      for_each_vector<T>(length, [&](auto at) HWY_ATTR {
        meanwhile.fetch(first + at.index);
        const V power = exponential(at.trim(at.load(x + first) - shift));
        sum = sum + at.trim(power);
        if (meanwhile.terms != nullptr) store(power, meanwhile.terms + first + at.index);
      });
      total = total + sum;
    });
    return total;
  }

  static HWY_INLINE Summary summarise(V sums, int64_t /*count*/, T peak) {
    return {.centre = peak, .spread = sum_of_lanes(sums) * (1 / lift)};
  }

  static Summary merge(const Summary& first, const Summary& second) {
    if (first.spread == 0) return second;
    const double peak = std::max(first.centre, second.centre);
    return {.centre = peak,
            .spread = (first.spread * std::exp(first.centre - peak)) +
                      (second.spread * std::exp(second.centre - peak))};
  }

  static HWY_INLINE Factors factors(const Summary& summary, double /*epsilon*/) {
    return {.peak = static_cast<T>(summary.centre),
            .norm = static_cast<T>(1 / lift) / static_cast<T>(summary.spread)};
  }

  static HWY_INLINE void write(const NormTile& tile, int64_t row, Factors factors) {
    const V peak = splat<V>(factors.peak);
    const V norm = splat<V>(factors.norm);
    for_each_vector<T>(tile.columns, [&](auto at) HWY_ATTR {
      const V shifted = at.trim(at.load(tile.x.row(row)) - peak);
      at.store(exponential(shifted) * norm, tile.out.row(row));
    });
  }

  static HWY_INLINE void scale_terms(const T* terms, int64_t count, Factors factors, T* out) {
    const V norm = splat<V>(factors.norm);
    for_each_vector<T>(count, [&](auto at) HWY_ATTR {
      at.store(load(hn::DFromV<V>(), terms + at.index) * norm, out);
    });
  }
};

/// The peak's own term of 1 would round away the small ones beside it, which are all of its result.
/// So the spread of a summary leaves it out, and is -1 for a part that is all masked out.
template <class T>
struct LogSoftmax : Softmax<T> {
  using Base = Softmax<T>;
  using V = typename Base::V;
  using Factors = typename Base::Factors;
  static constexpr bool keeps_terms = false;

  struct Sums {
    /// How many elements equal the peak.
    V peaks;
    V others;
  };

  static HWY_INLINE Sums accumulate(const T* x, int64_t count, T peak, Meanwhile<T> meanwhile) {
    const V shift = splat<V>(peak == Peak::identity<T> ? 0 : peak);
    Sums total{splat<V>(0), splat<V>(0)};
    for_each_part(count, [&](int64_t first, int64_t length) HWY_ATTR {
      V sum = splat<V>(0);
      for_each_vector<T>(length, [&](auto at) HWY_ATTR {
        meanwhile.fetch(first + at.index);
        const V shifted = at.trim(at.load(x + first) - shift);
        const auto is_peak = shifted == splat<V>(0);
        sum = sum + hn::IfThenZeroElse(is_peak, Base::exponential(shifted));
        total.peaks = total.peaks + at.trim(hn::IfThenElseZero(is_peak, splat<V>(1)));
      });
      total.others = total.others + sum;
    });
    return total;
  }

  static HWY_INLINE Summary summarise(Sums sums, int64_t /*count*/, T peak) {
    return {
        .centre = peak,
        .spread = (sum_of_lanes(sums.peaks) - 1) + (sum_of_lanes(sums.others) * (1 / Base::lift))};
  }

  static Summary merge(const Summary& first, const Summary& second) {
    if (first.spread == -1) return second;
    const Summary& high = first.centre < second.centre ? second : first;
    const Summary& low = first.centre < second.centre ? first : second;
    return {.centre = high.centre,
            .spread = high.spread + ((1 + low.spread) * std::exp(low.centre - high.centre))};
  }

  static HWY_INLINE Factors factors(const Summary& summary, double /*epsilon*/) {
    return {.peak = static_cast<T>(summary.centre),
            .norm = std::log1p(static_cast<T>(summary.spread))};
  }

  static HWY_INLINE void write(const NormTile& tile, int64_t row, Factors factors) {
    const V peak = splat<V>(factors.peak);
    const V norm = splat<V>(factors.norm);
    for_each_vector<T>(tile.columns, [&](auto at) HWY_ATTR {
      at.store(at.load(tile.x.row(row)) - peak - norm, tile.out.row(row));
    });
  }
};

/// Writes `standardise(x) * weight + bias`.
template <class T, class Standardise>
HWY_INLINE void write_affine(const NormTile& tile, int64_t row, const Standardise& standardise) {
  using V = hn::Vec<hn::ScalableTag<T>>;
  const T* x = tile.x.row_as<const T>(row);
  const T* weight = tile.weight.row_as<const T>(row);
  const T* bias = tile.bias.row_as<const T>(row);
  T* out = tile.out.row_as<T>(row);
  // Adding a negative zero changes nothing, not even a zero's sign.
  constexpr T no_bias = -0.0;
  if (tile.stretch == 1) {
    for_each_vector<T>(tile.columns, [&](auto at) HWY_ATTR {
      const V factor = weight != nullptr ? at.load(weight) : splat<V>(1);
      const V term = bias != nullptr ? at.load(bias) : splat<V>(no_bias);
      at.store(hn::MulAdd(standardise(at.load(x)), factor, term), out);
    });
    return;
  }
  for (int64_t index = 0, first = 0; first < tile.columns; ++index, first += tile.stretch) {
    const V factor = splat<V>(weight != nullptr ? weight[index] : 1);
    const V term = splat<V>(bias != nullptr ? bias[index] : no_bias);
    for_each_vector<T>(tile.stretch, [&](auto at) HWY_ATTR {
      at.store(hn::MulAdd(standardise(at.load(x + first)), factor, term), out + first);
    });
  }
}

template <class T>
HWY_INLINE T inverse_deviation(const Summary& summary, double epsilon) {
  return static_cast<T>(1 / std::sqrt((summary.spread / summary.count) + epsilon));
}

template <class T>
struct LayerNorm {
  using V = hn::Vec<hn::ScalableTag<T>>;
  static constexpr bool keeps_terms = false;

  struct Sums {
    V deviations;
    V squares;
  };

  struct Factors {
    T mean;
    /// What rounding the mean lost.
    T mean_rest;
    T scale;
  };

  static HWY_INLINE T centre(const T* x, int64_t count) {
    return hn::GetLane(fold_lanes<Sum>(fold_vectors<Sum>(x, count))) / static_cast<T>(count);
  }

  /// The deviations from a first mean give the variance, and correct that mean's rounding.
  static HWY_INLINE Sums accumulate(const T* x, int64_t count, T rough, Meanwhile<T> meanwhile) {
    Sums sums{splat<V>(0), splat<V>(0)};
    for_each_part(count, [&](int64_t first, int64_t length) HWY_ATTR {
      TwoChains<V> deviations;
      TwoChains<V> squares;
      for_each_vector<T>(length, [&](auto at) HWY_ATTR {
        meanwhile.fetch(first + at.index);
        const V deviation = at.trim(at.load(x + first) - splat<V>(rough));
        deviations.extend([&](V sum) HWY_ATTR { return sum + deviation; });
        squares.extend([&](V sum) HWY_ATTR { return hn::MulAdd(deviation, deviation, sum); });
      });
      sums = {sums.deviations + deviations.total(), sums.squares + squares.total()};
    });
    return sums;
  }

  static HWY_INLINE Summary summarise(const Sums& sums, int64_t count, T rough) {
    const double excess = sum_of_lanes(sums.deviations);
    const auto size = static_cast<double>(count);
    const double error = excess / size;
    const double spread = sum_of_lanes(sums.squares) - (error * excess);
    return {.count = size, .centre = rough + error, .spread = spread < 0 ? 0 : spread};
  }

  static Summary merge(const Summary& first, const Summary& second) {
    const double count = first.count + second.count;
    const double gap = second.centre - first.centre;
    const double share = second.count / count;
    return {.count = count,
            .centre = first.centre + (gap * share),
            .spread = first.spread + second.spread + (first.count * share * gap * gap)};
  }

  static HWY_INLINE Factors factors(const Summary& summary, double epsilon) {
    const auto mean = static_cast<T>(summary.centre);
    return {mean, static_cast<T>(summary.centre - mean), inverse_deviation<T>(summary, epsilon)};
  }

  static HWY_INLINE void write(const NormTile& tile, int64_t row, Factors factors) {
    const V mean = splat<V>(factors.mean);
    const V mean_rest = splat<V>(factors.mean_rest);
    const V scale = splat<V>(factors.scale);
    write_affine<T>(tile, row, [&](V x) HWY_ATTR { return (x - mean - mean_rest) * scale; });
  }
};

template <class T>
struct RmsNorm {
  using V = hn::Vec<hn::ScalableTag<T>>;
  using Factors = T;
  static constexpr bool keeps_terms = false;

  static HWY_INLINE T centre(const T* /*x*/, int64_t /*count*/) { return 0; }

  static HWY_INLINE V accumulate(const T* x, int64_t count, T /*centre*/, Meanwhile<T> meanwhile) {
    V energy = splat<V>(0);
    for_each_part(count, [&](int64_t first, int64_t length) HWY_ATTR {
      TwoChains<V> squares;
      for_each_vector<T>(length, [&](auto at) HWY_ATTR {
        meanwhile.fetch(first + at.index);
        const V value = at.load(x + first);
        squares.extend([&](V sum) HWY_ATTR { return hn::MulAdd(value, value, sum); });
      });
      energy = energy + squares.total();
    });
    return energy;
  }

  static HWY_INLINE Summary summarise(V squares, int64_t count, T /*centre*/) {
    return {.count = static_cast<double>(count), .spread = sum_of_lanes(squares)};
  }

  static Summary merge(const Summary& first, const Summary& second) {
    return {.count = first.count + second.count, .spread = first.spread + second.spread};
  }

  static HWY_INLINE T factors(const Summary& summary, double epsilon) {
    return inverse_deviation<T>(summary, epsilon);
  }

  static HWY_INLINE void write(const NormTile& tile, int64_t row, T scale) {
    write_affine<T>(tile, row, [&](V x) HWY_ATTR { return x * splat<V>(scale); });
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
