// The row kernels of softmax and of the normalisations.
#include <cmath>

#include "kernels/instantiate.hpp"
#include "kernels/reduce/batch_norm.hpp"
#include "kernels/reduce/normalise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/normalise_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Up to one vector of a row. Only the last is partial.
template <class T, bool is_partial>
struct Position {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  int64_t index;
  int64_t count;

  HWY_INLINE V load(const std::byte* row) const {
    const T* at = reinterpret_cast<const T*>(row) + index;
    return is_partial ? hn::LoadN(D(), at, count) : hn::LoadU(D(), at);
  }
  HWY_INLINE void store(V value, std::byte* row) const {
    T* at = reinterpret_cast<T*>(row) + index;
    is_partial ? hn::StoreN(value, D(), at, count) : hn::StoreU(value, D(), at);
  }
  /// With zeros in the lanes past the row.
  HWY_INLINE V trim(V value) const {
    return is_partial ? hn::IfThenElseZero(hn::FirstN(D(), count), value) : value;
  }
};

template <class T, class Visit>
HWY_INLINE void for_each_vector(int64_t count, const Visit& visit) {
  constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) visit(Position<T, false>{index, lanes});
  if (index < count) visit(Position<T, true>{index, count - index});
}

template <class T, bool is_logarithm>
struct Softmax {
  using V = hn::Vec<hn::ScalableTag<T>>;

  /// Keeps the exponentials in `out`, if that is set.
  static Summary exponentiate(const std::byte* x, int64_t count, std::byte* out) {
    const T peak = fold_row<Greatest>(reinterpret_cast<const T*>(x), count);
    // A part that is all masked out must add 0 to the others, not NaN.
    const V shift = splat<V>(peak == Greatest::identity<T> ? 0 : peak);
    V sum = splat<V>(0);
    for_each_vector<T>(count, [&](auto at) HWY_ATTR {
      const V power = exp(at.load(x) - shift);
      sum = sum + at.trim(power);
      if (out != nullptr) at.store(power, out);
    });
    return {.centre = peak, .spread = hn::GetLane(fold_lanes<Sum>(sum))};
  }

  static Summary summarise(const std::byte* x, int64_t count) {
    return exponentiate(x, count, nullptr);
  }

  static Summary merge(const Summary& first, const Summary& second) {
    if (first.spread == 0) return second;
    const double peak = std::max(first.centre, second.centre);
    return {.centre = peak,
            .spread = (first.spread * std::exp(first.centre - peak)) +
                      (second.spread * std::exp(second.centre - peak))};
  }

  static void finish(const NormRow& row, const Summary& summary) {
    const V peak = splat<V>(summary.centre);
    const V norm = splat<V>(is_logarithm ? std::log(summary.spread) : 1 / summary.spread);
    for_each_vector<T>(row.count, [&, row](auto at) HWY_ATTR {
      const V shifted = at.load(row.x) - peak;
      at.store(is_logarithm ? shifted - norm : exp(shifted) * norm, row.out);
    });
  }

  static void whole(const NormRow& row) {
    if constexpr (is_logarithm) {
      finish(row, summarise(row.x, row.count));
    } else {
      const V norm = splat<V>(1 / exponentiate(row.x, row.count, row.out).spread);
      for_each_vector<T>(
          row.count, [&, out = row.out](auto at) HWY_ATTR { at.store(at.load(out) * norm, out); });
    }
  }
};

template <class V, class At>
HWY_INLINE void store_with_weight_and_bias(V value, const NormRow& row, At at) {
  if (row.weight != nullptr) value = value * at.load(row.weight);
  if (row.bias != nullptr) value = value + at.load(row.bias);
  at.store(value, row.out);
}

template <class T>
struct LayerNorm {
  using V = hn::Vec<hn::ScalableTag<T>>;

  /// The deviations from a first mean give the variance, and correct that mean's rounding.
  static Summary summarise(const std::byte* x, int64_t count) {
    const T rough = fold_row<Sum>(reinterpret_cast<const T*>(x), count) / static_cast<T>(count);
    V deviations = splat<V>(0);
    V squares = splat<V>(0);
    for_each_vector<T>(count, [&](auto at) HWY_ATTR {
      const V deviation = at.trim(at.load(x) - splat<V>(rough));
      deviations = deviations + deviation;
      squares = hn::MulAdd(deviation, deviation, squares);
    });
    const auto size = static_cast<double>(count);
    const double error = hn::GetLane(fold_lanes<Sum>(deviations)) / size;
    const double spread = hn::GetLane(fold_lanes<Sum>(squares)) - (error * error * size);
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

  static void finish(const NormRow& row, const Summary& summary) {
    const auto leading = static_cast<T>(summary.centre);
    const V mean = splat<V>(leading);
    const V mean_rest = splat<V>(summary.centre - leading);
    const V scale = splat<V>(1 / std::sqrt((summary.spread / summary.count) + row.epsilon));
    for_each_vector<T>(row.count, [&, row](auto at) HWY_ATTR {
      store_with_weight_and_bias((at.load(row.x) - mean - mean_rest) * scale, row, at);
    });
  }

  static void whole(const NormRow& row) { finish(row, summarise(row.x, row.count)); }
};

template <class T>
struct RmsNorm {
  using V = hn::Vec<hn::ScalableTag<T>>;

  /// Two chains take turns, which hides the latency.
  static Summary summarise(const std::byte* x, int64_t count) {
    V squares = splat<V>(0);
    V other_squares = splat<V>(0);
    for_each_vector<T>(count, [&](auto at) HWY_ATTR {
      const V value = at.load(x);
      const V sum = hn::MulAdd(value, value, squares);
      squares = other_squares;
      other_squares = sum;
    });
    return {.count = static_cast<double>(count),
            .spread = hn::GetLane(fold_lanes<Sum>(squares + other_squares))};
  }

  static Summary merge(const Summary& first, const Summary& second) {
    return {.count = first.count + second.count, .spread = first.spread + second.spread};
  }

  static void finish(const NormRow& row, const Summary& summary) {
    const V scale = splat<V>(1 / std::sqrt((summary.spread / summary.count) + row.epsilon));
    for_each_vector<T>(row.count, [&, row](auto at) HWY_ATTR {
      store_with_weight_and_bias(at.load(row.x) * scale, row, at);
    });
  }

  static void whole(const NormRow& row) { finish(row, summarise(row.x, row.count)); }
};

template <class T>
struct BatchNorm {
  using V = hn::Vec<hn::ScalableTag<T>>;

  static void make_scales(const ScaleRow& row) {
    for_each_vector<T>(row.count, [row](auto at) HWY_ATTR {
      const V weight = row.weight != nullptr ? at.load(row.weight) : splat<V>(1);
      at.store(weight / hn::Sqrt(at.load(row.variance) + splat<V>(row.epsilon)), row.scale);
    });
  }

  static void by_row(const BatchNormTile& tile) {
    for (int64_t row = 0; row < tile.rows; ++row) {
      const V mean = splat<V>(reinterpret_cast<const T*>(tile.mean)[row]);
      const V scale = splat<V>(reinterpret_cast<const T*>(tile.scale)[row]);
      const V bias =
          splat<V>(tile.bias != nullptr ? reinterpret_cast<const T*>(tile.bias)[row] : 0);
      const std::byte* x = tile.x.row(row);
      std::byte* out = tile.out.row(row);
      for_each_vector<T>(tile.columns, [&](auto at) HWY_ATTR {
        at.store(hn::MulAdd(at.load(x) - mean, scale, bias), out);
      });
    }
  }

  static void by_column(const BatchNormTile& given) {
    // Stores of bytes could alias the caller's copy, which would then be read for every vector.
    const BatchNormTile tile = given;
    for (int64_t row = 0; row < tile.rows; ++row) {
      for_each_vector<T>(tile.columns, [&](auto at) HWY_ATTR {
        const V bias = tile.bias != nullptr ? at.load(tile.bias) : splat<V>(0);
        const V deviation = at.load(tile.x.row(row)) - at.load(tile.mean);
        at.store(hn::MulAdd(deviation, at.load(tile.scale), bias), tile.out.row(row));
      });
    }
  }
};

/// A row has one kind or the other.
struct LayerKernels {
  NormKernels by_own_statistics = {};
  BatchNormKernels by_given_statistics = {};
};

struct Maker {
  template <class Kernels>
  static constexpr LayerKernels kernels{.by_own_statistics = {.whole = Kernels::whole,
                                                              .summarise = Kernels::summarise,
                                                              .merge = Kernels::merge,
                                                              .finish = Kernels::finish}};

  template <Op op, DType dtype>
  static constexpr LayerKernels make() {
    using T = ElementOf<widened(dtype)>;
    if constexpr (op == Op::BatchNorm) {
      return {.by_given_statistics = {.make_scales = BatchNorm<T>::make_scales,
                                      .by_row = BatchNorm<T>::by_row,
                                      .by_column = BatchNorm<T>::by_column}};
    } else if constexpr (op == Op::LayerNorm || op == Op::GroupNorm) {
      return kernels<LayerNorm<T>>;
    } else if constexpr (op == Op::RmsNorm) {
      return kernels<RmsNorm<T>>;
    } else {
      static_assert(op == Op::Softmax || op == Op::LogSoftmax);
      return kernels<Softmax<T, op == Op::LogSoftmax>>;
    }
  }
};

NormKernels find_kernels(Op op, DType dtype) {
  return kernel_for<LayerKernels, Maker, family::normalise>(op, dtype).by_own_statistics;
}

BatchNormKernels find_batch_norm(DType dtype) {
  return kernel_for<LayerKernels, Maker, family::normalise>(Op::BatchNorm, dtype)
      .by_given_statistics;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);
HWY_EXPORT(find_batch_norm);

NormKernels norm_kernels(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(op, dtype);
}

BatchNormKernels batch_norm_kernels(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_batch_norm)(dtype);
}

}  // namespace tenon::kernels
#endif
