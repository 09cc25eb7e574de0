// The row kernels of softmax and of the normalisations.
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/norm/batch_norm.hpp"
#include "kernels/norm/normalise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm/normalise_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norm/normalise_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// The kernels of a formula. Tiles are copied, so that the compiler knows that no store changes
/// them.
template <class T, class Formula>
struct Stages {
  static constexpr int64_t most_rows = 16;
  static constexpr int64_t band_elements = 2048;

  /// A stage waits for the one before it, so short rows go through each stage several at a time.
  static void whole(const NormTile& given) {
    const NormTile tile = given;
    int64_t height = most_rows;
    while (height > 1 && height * tile.columns > band_elements) height /= 2;
    // Terms wait outside the output, where a partial store would stall the loads after it.
    const int64_t pitch = round_up(tile.columns, hn::MaxLanes(hn::ScalableTag<T>()));
    std::optional<TileScope> scope;
    Block terms;
    if constexpr (Formula::keeps_terms)
      terms = dense_block(scope.emplace().take(height * pitch * sizeof(T)), dtype_of<T>, pitch);
    for (int64_t first = 0; first < tile.rows; first += height)
      take_through(tile, piece(first, height, tile.rows), terms);
  }

  static HWY_INLINE void take_through(const NormTile& tile, const Range& band, const Block& terms) {
    const auto x = [&](int64_t index) { return tile.x.row_as<const T>(band.first + index); };
    std::array<T, most_rows> centres;
    for (int64_t index = 0; index < band.count; ++index)
      centres[index] = Formula::centre(x(index), tile.columns);
    std::array<decltype(Formula::accumulate(nullptr, 0, 0, {})), most_rows> sums;
    for (int64_t index = 0; index < band.count; ++index) {
      const Meanwhile<T> meanwhile{
          .next_input = x(index + band.count),
          .output = tile.out.row_as<T>(band.first + index),
          .terms = Formula::keeps_terms ? terms.row_as<T>(index) : nullptr};
      sums[index] = Formula::accumulate(x(index), tile.columns, centres[index], meanwhile);
    }
    std::array<typename Formula::Factors, most_rows> factors;
    for (int64_t index = 0; index < band.count; ++index) {
      const Summary summary = Formula::summarise(sums[index], tile.columns, centres[index]);
      factors[index] = Formula::factors(summary, tile.epsilon);
    }
    for (int64_t index = 0; index < band.count; ++index) {
      if constexpr (Formula::keeps_terms) {
        Formula::scale_terms(terms.row_as<T>(index), tile.columns, factors[index],
                             tile.out.row_as<T>(band.first + index));
      } else {
        Formula::write(tile, band.first + index, factors[index]);
      }
    }
  }

  static Summary summarise(const std::byte* part, int64_t count) {
    const auto* x = reinterpret_cast<const T*>(part);
    const T centre = Formula::centre(x, count);
    return Formula::summarise(Formula::accumulate(x, count, centre, {x, x, nullptr}), count,
                              centre);
  }

  static void finish(const NormTile& given, const Summary* summaries) {
    const NormTile tile = given;
    for (int64_t row = 0; row < tile.rows; ++row)
      Formula::write(tile, row, Formula::factors(summaries[row], tile.epsilon));
  }

  static constexpr NormKernels kernels{whole, summarise, Formula::merge, finish};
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
  template <class T, class Formula>
  static constexpr LayerKernels kernels{.by_own_statistics = Stages<T, Formula>::kernels};

  template <Op op, DType dtype>
  static constexpr LayerKernels make() {
    using T = ElementOf<widened(dtype)>;
    if constexpr (op == Op::BatchNorm) {
      return {.by_given_statistics = {.make_scales = BatchNorm<T>::make_scales,
                                      .by_row = BatchNorm<T>::by_row,
                                      .by_column = BatchNorm<T>::by_column}};
    } else if constexpr (op == Op::LayerNorm || op == Op::GroupNorm) {
      return kernels<T, LayerNorm<T>>;
    } else if constexpr (op == Op::RmsNorm) {
      return kernels<T, RmsNorm<T>>;
    } else {
      static_assert(op == Op::Softmax || op == Op::LogSoftmax);
      return kernels<T, Softmax<T, op == Op::LogSoftmax>>;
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
