// The register tile.
#include <array>

#include "core/integer_math.hpp"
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
/// The depth of one turn of the inner loop.
constexpr int64_t turn = 4;

/// Fetches memory at an even pace. It takes a line from each of several streams, since the hardware
/// then runs ahead in all of them, and memory delivers a third more.
class Fetcher {
 public:
  /// The work is spread over that much depth.
  Fetcher(const Upcoming& upcoming, int64_t depth)
      : next_(upcoming.data),
        left_(divide_up(upcoming.bytes, streams * cache_line)),
        stream_bytes_(left_ * cache_line),
        interval_(left_ == 0 ? never : std::max<int64_t>(depth / left_, 1)) {}

  int64_t first_wait() const { return left_ == 0 ? never : 0; }

  /// Returns the depth until it is due again.
  HWY_INLINE int64_t fetch() {
    const std::byte* line = next_;
    HWY_UNROLL(8)
    for (int stream = 0; stream < streams; ++stream, line += stream_bytes_)
      __builtin_prefetch(line);
    next_ += cache_line;
    return --left_ == 0 ? never : interval_;
  }

 private:
  static constexpr int streams = 8;
  static constexpr int64_t never = int64_t{1} << 60;

  const std::byte* next_;
  int64_t left_;
  int64_t stream_bytes_;
  int64_t interval_;
};

/// Only f32 is worth the code of narrower tiles.
template <class T>
constexpr bool has_narrow_tiles = std::is_same_v<T, float>;

template <class T, int64_t vectors, int64_t rows>
class Tile {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  /// `wait` is the depth until the fetcher is due. Returns what is left of it.
  static HWY_NOINLINE int64_t multiply(const Strip& strip, int64_t first, Fetcher& fetcher,
                                       int64_t wait) {
    if (strip.is_output_far) {
      fetch(strip.out, first);
      if (strip.residual.data != nullptr) fetch(strip.residual, first);
    }
    Sums sums;
    HWY_UNROLL(6)
    for (auto& row : sums) row.fill(hn::Zero(D()));

    const std::byte* panel = strip.panel.data;
    const std::ptrdiff_t pitch = strip.panel.row_pitch;
    const int64_t depth = strip.left.segment_depth;
    const std::byte* const* pointers = strip.left.pointers + first;
    for (int64_t segment = 0; segment < strip.left.segments;
         ++segment, pointers += strip.left.rows) {
      Rows left;
      HWY_UNROLL(6)
      for (int64_t row = 0; row < rows; ++row)
        left[row] = reinterpret_cast<const T*>(pointers[row]);
      int64_t index = 0;
      // Integer multiplication is too slow for unrolling to pay for its code.
      for (; std::is_floating_point_v<T> && index + turn <= depth; index += turn) {
        for (wait -= turn; HWY_UNLIKELY(wait < 0);) wait += fetcher.fetch();
        HWY_UNROLL(4)
        for (int64_t step = 0; step < turn; ++step, panel += pitch) {
          add_products(sums, left, index + step, panel);
        }
      }
      HWY_UNROLL(1)
      for (; index < depth; ++index, panel += pitch) add_products(sums, left, index, panel);
    }
    finish(sums, strip, first);
    return wait;
  }

 private:
  using Sums = std::array<std::array<V, vectors>, rows>;
  using Rows = std::array<const T*, rows>;

  static HWY_INLINE void fetch(const ConstBlock& block, int64_t first) {
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (std::size_t at = 0; at < vectors * sizeof(V); at += cache_line)
        __builtin_prefetch(block.row(first + row) + at);
    }
  }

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

  /// Calls `change` with each sum, its element of `block`, and how many lanes matter if not all.
  template <class Byte, class Change>
  static HWY_INLINE void for_each_sum(Sums& sums, BasicBlock<Byte> block, int64_t rest,
                                      const Change& change) {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector) {
        change(sums[row][vector], block.template row_as<Element>(row) + (vector * lanes),
               vector + 1 == vectors ? rest : 0);
      }
    }
  }

  static HWY_INLINE void add(Sums& sums, ConstBlock terms, int64_t first, int64_t rest) {
    if (terms.data == nullptr) return;
    for_each_sum(sums, terms.from(first, 0), rest,
                 [](V& sum, const T* term, int64_t count) HWY_ATTR {
                   sum = sum + (count == 0 ? hn::LoadU(D(), term) : hn::LoadN(D(), term, count));
                 });
  }

  /// Adding the addend last makes the sum a blocked one.
  static HWY_INLINE void finish(Sums& sums, const Strip& strip, int64_t first) {
    const int64_t rest = has_narrow_tiles<T> ? strip.columns & (lanes - 1) : 0;
    const Block out = strip.out.from(first, 0);
    add(sums, strip.addend, first, rest);
    if constexpr (std::is_same_v<T, float>) {
      add(sums, strip.residual, first, rest);
      rectify<V>(strip.rectifier, [&](const auto& change) HWY_ATTR {
        for_each_sum(sums, out, 0, [&](V& sum, T*, int64_t) HWY_ATTR { change(sum); });
      });
    }
    for_each_sum(sums, out, rest, [](V& sum, T* target, int64_t count) HWY_ATTR {
      count == 0 ? hn::StoreU(sum, D(), target) : hn::StoreN(sum, D(), target, count);
    });
  }
};

template <class T, int64_t vectors>
void multiply_vectors(const Strip& strip) {
  static constexpr std::array tiles{Tile<T, vectors, 1>::multiply, Tile<T, vectors, 2>::multiply,
                                    Tile<T, vectors, 3>::multiply, Tile<T, vectors, 4>::multiply,
                                    Tile<T, vectors, 5>::multiply, Tile<T, vectors, 6>::multiply};
  static_assert(tiles.size() == TileKernel::rows);
  const LeftRows& left = strip.left;
  Fetcher fetcher(strip.upcoming, divide_up(left.rows, TileKernel::rows) * left.segments *
                                      (left.segment_depth / turn * turn));
  int64_t wait = fetcher.first_wait();
  for (int64_t first = 0; first < left.rows;) {
    // Under four rows there are too few sums to hide the latency, so the last two tiles share.
    const int64_t rest = left.rows - first;
    const int64_t rows = rest > 6 && rest < 10 ? (rest + 1) / 2 : std::min(rest, TileKernel::rows);
    wait = tiles[rows - 1](strip, first, fetcher, wait);
    first += rows;
  }
}

template <class T, int64_t vectors = has_narrow_tiles<T> ? 1 : panel_vectors>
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
      constexpr int64_t columns = panel_vectors * lanes;
      return {.columns = columns,
              .lanes = has_narrow_tiles<T> ? lanes : columns,
              .granule = has_narrow_tiles<T> ? 1 : columns,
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
