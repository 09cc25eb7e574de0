// A tile of squared differences stays in registers, as that of a product does.
#include "kernels/distance/distance.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Two vectors of each of four rows.
template <class T, int... slot>
HWY_INLINE void add_squares(const DistanceTile& tile, int64_t row, int64_t column,
                            std::integer_sequence<int, slot...> /*slots*/) {
  const hn::ScalableTag<T> d;
  const std::array points{tile.left.row_as<const T>(std::min(row + (slot / 2), tile.rows - 1))...};
  const std::array sums{tile.sums.row_as<T>(row + (slot / 2)) + column +
                        (slot % 2 * lanes_of<T>)...};
  std::array totals{(static_cast<void>(slot), hn::Zero(d))...};
  for (int64_t axis = 0; axis < tile.depth; ++axis) {
    const T* others = tile.right.row_as<const T>(axis) + column;
    const std::array right{hn::LoadU(d, others), hn::LoadU(d, others + lanes_of<T>)};
    const std::array gaps{(hn::Set(d, points[slot][axis]) - right[slot % 2])...};
    ((totals[slot] = hn::MulAdd(gaps[slot], gaps[slot], totals[slot])), ...);
  }
  if (!tile.is_first) ((totals[slot] = totals[slot] + hn::LoadU(d, sums[slot])), ...);
  if (tile.takes_roots) ((totals[slot] = hn::Sqrt(totals[slot])), ...);
  (store(totals[slot], sums[slot]), ...);
}

template <class T>
void distances(const DistanceTile& tile) {
  static_assert(DistanceTile::column_bytes % (2 * lanes_of<T> * sizeof(T)) == 0);
  for (int64_t column = 0; column < tile.columns; column += 2 * lanes_of<T>) {
    for (int64_t row = 0; row < tile.rows; row += DistanceTile::rows_at_once)
      add_squares<T>(tile, row, column,
                     std::make_integer_sequence<int, 2 * DistanceTile::rows_at_once>());
  }
}

DistanceKernel distance_kernel(DType dtype) {
  return kernel_for<DistanceKernel, Op::Cdist, wide_floats>(
      dtype, [&]<class T>() { return distances<T>; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(distance_kernel, (DType dtype), (dtype))
