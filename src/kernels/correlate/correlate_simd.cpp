// Vectors run along the sums if those are many, and otherwise along the taps.
#include <cmath>

#include "kernels/correlate/correlate.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class T>
class Correlator {
 public:
  static void run(const CorrelationTile& tile) {
    const bool has_zeros = tile.known.count < tile.count + tile.tap_count - 1;
    if (tile.count < 8 || (has_zeros && !are_finite(tile))) return along_taps(tile);
    for (int64_t first = 0; first < tile.count; first += width)
      along_sums(tile, first, std::make_integer_sequence<int64_t, vectors>());
  }

 private:
  static constexpr hn::ScalableTag<T> d{};
  static constexpr int64_t vectors = 8;
  static constexpr int64_t width = vectors * lanes_of<T>;
  static_assert(width <= CorrelationTile::slack);

  static const T* elements(const std::byte* bytes) { return reinterpret_cast<const T*>(bytes); }

  static bool are_finite(const CorrelationTile& tile) {
    return std::all_of(elements(tile.taps), elements(tile.taps) + tile.tap_count,
                       [](T tap) { return std::isfinite(tap); });
  }

  /// Those that meet the signal for some of `count` sums.
  static Range taps_for(const CorrelationTile& tile, int64_t first, int64_t count) {
    const int64_t start = std::max<int64_t>(tile.known.first - (first + count - 1), 0);
    return {start,
            std::max<int64_t>(std::min(tile.known.end() - first, tile.tap_count) - start, 0)};
  }

  template <int64_t... vector>
  static HWY_INLINE void along_sums(const CorrelationTile& tile, int64_t first,
                                    std::integer_sequence<int64_t, vector...> /*vectors*/) {
    std::array totals{(static_cast<void>(vector), hn::Zero(d))...};
    const Range taps = taps_for(tile, first, width);
    for (int64_t tap = taps.first; tap < taps.end(); ++tap) {
      const auto weight = hn::Set(d, elements(tile.taps)[tap]);
      const T* window = elements(tile.window) + first + tap;
      ((totals[vector] =
            hn::MulAdd(hn::LoadU(d, window + (vector * lanes_of<T>)), weight, totals[vector])),
       ...);
    }
    T* sums = reinterpret_cast<T*>(tile.sums) + first;
    (store(hn::LoadU(d, sums + (vector * lanes_of<T>)) + totals[vector],
           sums + (vector * lanes_of<T>)),
     ...);
  }

  static void along_taps(const CorrelationTile& tile) {
    for (int64_t sum = 0; sum < tile.count; ++sum) {
      const Range taps = taps_for(tile, sum, 1);
      if (taps.count == 0) continue;
      const T* window = elements(tile.window) + sum + taps.first;
      auto total = hn::Zero(d);
      for_each_four_vectors<T>(taps.count, [&](auto... at) HWY_ATTR {
        total = total + ((at.load(window) * at.load(elements(tile.taps) + taps.first)) + ...);
      });
      reinterpret_cast<T*>(tile.sums)[sum] += hn::ReduceSum(d, total);
    }
  }
};

CorrelationKernel correlation_kernel(DType dtype) {
  if (is_float(dtype)) {
    return kernel_for<CorrelationKernel, Op::Correlate, wide_floats>(
        dtype, []<class T>() { return Correlator<T>::run; });
  }
  return kernel_for<CorrelationKernel, Op::Correlate, DType::I64>([&] {
    return itemsize(dtype) == 4 ? Correlator<std::uint32_t>::run : Correlator<std::uint64_t>::run;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(correlation_kernel, (DType dtype), (dtype))
