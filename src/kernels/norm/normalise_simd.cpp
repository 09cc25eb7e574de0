// The kernels of softmax and of the normalisations, along rows and down columns.
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/norm/normalise.hpp"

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

  static constexpr BatchNormKernels kernels{make_scales, by_row, by_column};
};

struct NormFactory {
  template <Op op, DType dtype>
  static constexpr NormKernels make() {
    using T = ElementOf<widened(dtype)>;
    if constexpr (op == Op::BatchNorm) {
      return {};  // It is given its statistics.
    } else if constexpr (op == Op::LayerNorm || op == Op::GroupNorm) {
      return Stages<T, LayerNorm<T>>::kernels;
    } else if constexpr (op == Op::RmsNorm) {
      return Stages<T, RmsNorm<T>>::kernels;
    } else {
      static_assert(op == Op::Softmax || op == Op::LogSoftmax);
      return Stages<T, std::conditional_t<op == Op::Softmax, Softmax<T>, LogSoftmax<T>>>::kernels;
    }
  }
};

NormKernels norm_kernels(Op op, DType dtype) {
  return kernel_for<NormKernels, NormFactory, family::normalise>(op, dtype);
}

BatchNormKernels batch_norm_kernels(DType dtype) {
  return kernel_for<BatchNormKernels, Op::BatchNorm, wide_floats>(
      widened(dtype), [&]<class T>() { return BatchNorm<T>::kernels; });
}

using V = hn::Vec<hn::ScalableTag<float>>;

/// The rows of a block of a sum.
constexpr int64_t block_rows = 16;

/// One vector of columns.
template <class At>
struct Columns {
  const NormTile& tile;
  At at;

  HWY_INLINE V x(int64_t row) const { return at.load(tile.x.row(row)); }
  HWY_INLINE void set(int64_t row, V value) const { at.store(value, tile.out.row(row)); }

  template <class Term>
  HWY_INLINE V sum(const Term& term) const {
    V total = splat<V>(0);
    for (int64_t first = 0; first < tile.rows; first += block_rows) {
      V block = term(first);
      const int64_t end = std::min(first + block_rows, tile.rows);
      for (int64_t row = first + 1; row < end; ++row) block = block + term(row);
      total = total + block;
    }
    return total;
  }

  template <class Term>
  HWY_INLINE V mean(const Term& term) const {
    return sum(term) / splat<V>(tile.rows);
  }
};

/// The tile is a copy, which the compiler knows that no store changes.
template <class Visit>
HWY_INLINE void for_each_column_vector(const NormTile tile, const Visit& visit) {
  for_each_vector<float>(tile.columns,
                         [&](auto at) HWY_ATTR { visit(Columns<decltype(at)>{tile, at}); });
}

/// It may lose a NaN, which then spoils the sum.
template <class At>
HWY_INLINE V peak_of(const Columns<At>& columns) {
  V peak = columns.x(0);
  for (int64_t row = 1; row < columns.tile.rows; ++row) peak = hn::Max(peak, columns.x(row));
  return peak;
}

void softmax(const NormTile& tile) {
  const int64_t rows = tile.rows;
  for_each_column_vector(tile, [rows](auto columns) HWY_ATTR {
    const V peak = peak_of(columns);
    const V total = columns.sum([&](int64_t row) HWY_ATTR {
      const V power = lifted_exp(columns.x(row) - peak);
      columns.set(row, power);
      return power;
    });
    const V norm = splat<V>(1) / total;
    for (int64_t row = 0; row < rows; ++row)
      columns.set(row, columns.at.load(columns.tile.out.row(row)) * norm);
  });
}

/// As along rows, the terms of the peak are counted apart from the others.
void log_softmax(const NormTile& tile) {
  const int64_t rows = tile.rows;
  for_each_column_vector(tile, [rows](auto columns) HWY_ATTR {
    const V peak = peak_of(columns);
    V ties = splat<V>(-1);
    const V others = columns.sum([&](int64_t row) HWY_ATTR {
      const V shifted = columns.x(row) - peak;
      const auto is_peak = shifted == splat<V>(0);
      ties = ties + hn::IfThenElseZero(is_peak, splat<V>(1));
      return hn::IfThenZeroElse(is_peak, lifted_exp(shifted));
    });
    const V norm = log1p(hn::MulAdd(others, splat<V>(1 / Softmax<float>::lift), ties));
    for (int64_t row = 0; row < rows; ++row) columns.set(row, columns.x(row) - peak - norm);
  });
}

/// Writes `deviation * weight + bias`, with the deviations over their root mean square.
template <class At, class Deviation>
HWY_INLINE void standardise(const Columns<At>& columns, const Deviation& deviation) {
  const NormTile& tile = columns.tile;
  const V variance =
      columns.mean([&](int64_t row) HWY_ATTR { return deviation(row) * deviation(row); });
  const V scale = splat<V>(1) / hn::Sqrt(variance + splat<V>(tile.epsilon));
  const auto* weight = tile.weight.row_as<const float>(0);
  const auto* bias = tile.bias.row_as<const float>(0);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const V factor = splat<V>(weight != nullptr ? weight[row] : 1);
    const V term = splat<V>(bias != nullptr ? bias[row] : -0.0F);
    columns.set(row, hn::MulAdd(deviation(row) * scale, factor, term));
  }
}

/// The deviations from a first mean correct that mean's rounding.
void layer_norm(const NormTile& tile) {
  for_each_column_vector(tile, [](auto columns) HWY_ATTR {
    const V rough = columns.mean([&](int64_t row) HWY_ATTR { return columns.x(row); });
    const V rest = columns.mean([&](int64_t row) HWY_ATTR { return columns.x(row) - rough; });
    standardise(columns, [&](int64_t row) HWY_ATTR { return columns.x(row) - rough - rest; });
  });
}

void rms_norm(const NormTile& tile) {
  for_each_column_vector(tile, [](auto columns) HWY_ATTR {
    standardise(columns, [&](int64_t row) HWY_ATTR { return columns.x(row); });
  });
}

ColumnNormKernel column_norm_kernel(Op op) {
  return kernel_for<ColumnNormKernel, Op::Softmax, DType::F32>([&]() -> ColumnNormKernel {
    switch (op) {
      case Op::Softmax: return softmax;
      case Op::LogSoftmax: return log_softmax;
      case Op::RmsNorm: return rms_norm;
      default: return layer_norm;
    }
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(norm_kernels, (Op op, DType dtype), (op, dtype))
TENON_EXPORT(batch_norm_kernels, (DType dtype), (dtype))
TENON_EXPORT(column_norm_kernel, (Op op), (op))
