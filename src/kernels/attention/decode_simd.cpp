// The two products of attention for a few queries.
#include <hwy/cache_control.h>

#include <array>

#include "kernels/attention/decode.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Quartet = std::array<FloatVector, 4>;
using Four = hn::FixedTag<float, 4>;

template <class D>
HWY_INLINE hn::Vec<Four> fold_to_four(D /*tag*/, hn::Vec<D> sums) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return sums;
  } else {
    const hn::Half<D> half;
    return fold_to_four(half, hn::LowerHalf(half, sums) + hn::UpperHalf(half, sums));
  }
}

HWY_INLINE FloatVector add_interleaved(FloatVector even, FloatVector odd) {
  return hn::InterleaveLower(Floats(), even, odd) + hn::InterleaveUpper(Floats(), even, odd);
}

/// The sum of the lanes of each.
HWY_INLINE hn::Vec<Four> totals_of(const Quartet& sums) {
  return fold_to_four(Floats(), add_interleaved(add_interleaved(sums[0], sums[2]),
                                                add_interleaved(sums[1], sums[3])));
}

/// Asks for the rows that come some way after these. The cache of a long text is far away.
HWY_INLINE void fetch_ahead(const DecodeArgs& work, const Range& keys) {
  constexpr int64_t distance = 16;
  constexpr int64_t line = 64;
  const int64_t bytes = work.features * work.cache.column_pitch;
  const int64_t end = std::min(keys.end() + distance, work.keys);
  for (int64_t key = keys.first + distance; key < end; ++key) {
    for (int64_t at = 0; at < bytes; at += line) hwy::Prefetch(work.cache.row(key) + at);
  }
}

template <class Cache>
struct Products {
  using Rows = std::array<const std::byte*, 4>;

  static HWY_INLINE hn::Vec<Four> dots(const float* query, const Rows& keys, int64_t features) {
    Quartet sums;
    sums.fill(hn::Zero(Floats()));
    int64_t at = 0;
    for (; at + float_lanes <= features; at += float_lanes) {
      const FloatVector factor = hn::LoadU(Floats(), query + at);
      HWY_UNROLL(4)
      for (std::size_t key = 0; key < keys.size(); ++key)
        sums[key] = hn::MulAdd(factor, Cache::load(keys[key], at), sums[key]);
    }
    if (const int64_t rest = features - at) {
      const FloatVector factor = load_first(Floats(), query + at, rest);
      HWY_UNROLL(4)
      for (std::size_t key = 0; key < keys.size(); ++key)
        sums[key] = hn::MulAdd(factor, Cache::template load<true>(keys[key], at, rest), sums[key]);
    }
    return totals_of(sums);
  }

  static void add_dots(const DecodeArgs& given) {
    const DecodeArgs work = given;
    for (int64_t first = 0; first < work.keys; first += 4) {
      fetch_ahead(work, {first, 4});
      // The last key stands in for those after it, whose products nothing reads.
      Rows keys;
      HWY_UNROLL(4)
      for (int64_t key = 0; key < 4; ++key)
        keys[key] = work.cache.row(std::min(first + key, work.keys - 1));
      for (int64_t query = 0; query < work.queries; ++query) {
        float* out = work.out.row_as<float>(query) + first;
        const auto products = dots(work.left.row_as<const float>(query), keys, work.features);
        hn::StoreU(hn::LoadU(Four(), out) + products, Four(), out);
      }
    }
  }

  /// Takes `vectors` of the features, from `at` on. A lone vector may be partial.
  template <int64_t vectors>
  static HWY_INLINE void add_weighted(const DecodeArgs& work, int64_t query, const Range& keys,
                                      int64_t at) {
    const auto* weights = work.left.row_as<const float>(query);
    float* out = work.out.row_as<float>(query) + at;
    const int64_t count = std::min(work.features - at, float_lanes);
    std::array<FloatVector, vectors> sums;
    sums.fill(hn::Zero(Floats()));
    for (int64_t key = keys.first; key < keys.end(); ++key) {
      const FloatVector weight = hn::Set(Floats(), weights[key]);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector) {
        const FloatVector value = Cache::template load<vectors == 1>(
            work.cache.row(key), at + (vector * float_lanes), count);
        sums[vector] = hn::MulAdd(weight, value, sums[vector]);
      }
    }
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < vectors; ++vector, out += float_lanes)
      hn::StoreU(hn::LoadU(Floats(), out) + sums[vector], Floats(), out);
  }

  static void add_rows(const DecodeArgs& given) {
    // So few stay in the nearest cache while each query passes.
    constexpr int64_t together = 8;
    const DecodeArgs work = given;
    for (int64_t first = 0; first < work.keys; first += together) {
      const Range keys = piece(first, together, work.keys);
      fetch_ahead(work, keys);
      for (int64_t query = 0; query < work.queries; ++query) {
        int64_t at = 0;
        for (; at + (4 * float_lanes) <= work.features; at += 4 * float_lanes)
          add_weighted<4>(work, query, keys, at);
        for (; at < work.features; at += float_lanes) add_weighted<1>(work, query, keys, at);
      }
    }
  }
};

DecodeKernels decode_kernels(DType cache) {
  return kernel_for<DecodeKernels, Op::Attention, stored_floats>(cache, [&]<class T>() {
    using Cache = Stored<dtype_of<T>>;
    return DecodeKernels{Products<Cache>::add_dots, Products<Cache>::add_rows};
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(decode_kernels, (DType cache), (cache))
