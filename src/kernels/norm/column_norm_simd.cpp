// The kernels that normalise the columns of a tile.
#include "kernels/norm/column_norm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm/column_norm_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/position_inl.hpp"
#include "kernels/simd/power_of_two_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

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

/// The peak may lose a NaN, which then spoils the sum.
template <bool is_logarithm>
void softmax(const NormTile& tile) {
  const int64_t rows = tile.rows;
  for_each_column_vector(tile, [rows](auto columns) HWY_ATTR {
    V peak = columns.x(0);
    for (int64_t row = 1; row < rows; ++row) peak = hn::Max(peak, columns.x(row));
    const V total = columns.sum([&](int64_t row) HWY_ATTR {
      const V power = lifted_exp(columns.x(row) - peak);
      if constexpr (!is_logarithm) columns.set(row, power);
      return power;
    });
    if constexpr (is_logarithm) {
      const V norm = log(total * splat<V>(1.0 / (int64_t{1} << exponential_lift)));
      for (int64_t row = 0; row < rows; ++row) columns.set(row, columns.x(row) - peak - norm);
    } else {
      const V norm = splat<V>(1) / total;
      for (int64_t row = 0; row < rows; ++row)
        columns.set(row, columns.at.load(columns.tile.out.row(row)) * norm);
    }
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

ColumnNormKernel find_kernel(Op op) {
  switch (op) {
    case Op::Softmax: return softmax<false>;
    case Op::LogSoftmax: return softmax<true>;
    case Op::RmsNorm: return rms_norm;
    default: return layer_norm;
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

ColumnNormKernel column_norm_kernel(Op op) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(op);
}

}  // namespace tenon::kernels
#endif
