// The register tile.
#include <array>

#include "kernels/instantiate.hpp"
#include "kernels/product/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product/tile_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/product/rectify_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Six rows of sums, a row of the panel and a broadcast must fit the registers: 16 or 32.
constexpr int64_t panel_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t cache_line = 64;
/// The depth of one turn of the inner loop, which prefetches one row of the next panel.
constexpr int64_t turn = 4;

template <class T, int64_t vectors, int64_t rows>
class Tile {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t panel_row_bytes = panel_vectors * lanes * sizeof(T);

  static HWY_NOINLINE void multiply(const Strip& strip, int64_t first, const std::byte* upcoming) {
    Sums sums;
    HWY_UNROLL(6)
    for (auto& row : sums) row.fill(hn::Zero(D()));
    const std::byte* panel = strip.panel.data;
    const std::ptrdiff_t pitch = strip.panel.row_pitch;
    const int64_t depth = strip.left.segment_depth;
    for (int64_t segment = 0; segment < strip.left.segments; ++segment) {
      Rows left;
      HWY_UNROLL(6)
      for (int64_t row = 0; row < rows; ++row) {
        left[row] = reinterpret_cast<const T*>(
            strip.left.pointers[(segment * strip.left.rows) + first + row]);
      }
      int64_t index = 0;
      // Integer multiplication is too slow for unrolling to pay for its code.
      for (; std::is_floating_point_v<T> && index + turn <= depth; index += turn) {
        for (int64_t line = 0; line < panel_row_bytes; line += cache_line) {
          __builtin_prefetch(upcoming + line, 0, 2);
        }
        upcoming += panel_row_bytes;
        HWY_UNROLL(4)
        for (int64_t step = 0; step < turn; ++step, panel += pitch) {
          add_products(sums, left, index + step, panel);
        }
      }
      HWY_UNROLL(1)
      for (; index < depth; ++index, panel += pitch) add_products(sums, left, index, panel);
    }
    finish(sums, strip, first);
  }

 private:
  using Sums = std::array<std::array<V, vectors>, rows>;
  using Rows = std::array<const T*, rows>;

  static HWY_INLINE void add_products(Sums& sums, const Rows& left, int64_t index,
                                      const std::byte* panel) {
    std::array<V, vectors> right;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < vectors; ++vector) {
      right[vector] = hn::LoadU(D(), reinterpret_cast<const T*>(panel) + (vector * lanes));
    }
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) {
      const V factor = hn::Set(D(), left[row][index]);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector) {
        sums[row][vector] = hn::MulAdd(factor, right[vector], sums[row][vector]);
      }
    }
  }

  template <class Change>
  static HWY_INLINE void for_each_sum(Sums& sums, const Change& change) {
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector)
        change(sums[row][vector], row, vector * lanes);
    }
  }

  static HWY_INLINE void add(Sums& sums, ConstBlock terms, int64_t first) {
    if (terms.data == nullptr) return;
    for_each_sum(sums, [&](V& sum, int64_t row, int64_t column) HWY_ATTR {
      sum = sum + hn::LoadU(D(), terms.row_as<const T>(first + row) + column);
    });
  }

  /// Adding the addend last makes the sum a blocked one.
  static HWY_INLINE void finish(Sums& sums, const Strip& strip, int64_t first) {
    add(sums, strip.addend, first);
    if constexpr (std::is_same_v<T, float>) {
      add(sums, strip.residual, first);
      rectify<V>(strip.rectifier, [&](const auto& change) HWY_ATTR {
        for_each_sum(sums, [&](V& sum, int64_t, int64_t) HWY_ATTR { change(sum); });
      });
    }
    const Block out = strip.out.from(first, 0);
    for_each_sum(sums, [&](V& sum, int64_t row, int64_t column)
                           HWY_ATTR { hn::StoreU(sum, D(), out.row_as<T>(row) + column); });
  }
};

template <class T, int64_t vectors>
void multiply_vectors(const Strip& strip) {
  static constexpr std::array tiles{Tile<T, vectors, 1>::multiply, Tile<T, vectors, 2>::multiply,
                                    Tile<T, vectors, 3>::multiply, Tile<T, vectors, 4>::multiply,
                                    Tile<T, vectors, 5>::multiply, Tile<T, vectors, 6>::multiply};
  static_assert(tiles.size() == TileKernel::rows);
  const int64_t share =
      strip.left.segments * strip.left.segment_depth / turn * Tile<T, vectors, 1>::panel_row_bytes;
  for (int64_t first = 0, tile = 0; first < strip.left.rows; ++tile) {
    // Under four rows there are too few sums to hide the latency, so the last two tiles share.
    const int64_t rest = strip.left.rows - first;
    const int64_t rows = rest > 6 && rest < 10 ? (rest + 1) / 2 : std::min(rest, TileKernel::rows);
    // The first tiles fetch a share each of the next panel.
    const std::byte* upcoming = tile < turn ? strip.upcoming + (tile * share) : strip.panel.data;
    tiles[rows - 1](strip, first, upcoming);
    first += rows;
  }
}

/// Only f32 is worth the code of narrower tiles.
template <class T>
constexpr int64_t fewest_vectors = std::is_same_v<T, float> ? 1 : panel_vectors;

template <class T, int64_t vectors = fewest_vectors<T>>
void multiply_strip(const Strip& strip) {
  if constexpr (vectors < panel_vectors) {
    if (strip.columns == 0 || strip.columns > vectors * Tile<T, 1, 1>::lanes) {
      multiply_strip<T, vectors + 1>(strip);
      return;
    }
  }
  multiply_vectors<T, vectors>(strip);
}

struct Maker {
  template <Op op, DType dtype>
  static constexpr TileKernel make() {
    constexpr Capability row = capability(op, dtype);
    if constexpr (is_complex(dtype)) {
      static_assert(row.engine == Engine::Blis);
      return {};
    } else {
      using T = ElementOf<accumulator_dtype(row)>;
      constexpr int64_t lanes = Tile<T, 1, 1>::lanes;
      return {.columns = panel_vectors * lanes,
              .granule = fewest_vectors<T> * lanes,
              .multiply = multiply_strip<T>};
    }
  }
};

TileKernel find_kernel(Op op, DType dtype) {
  return kernel_for<TileKernel, Maker, family::product>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

TileKernel tile_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(op, dtype);
}

}  // namespace tenon::kernels
#endif
