// The loops of the microkernel, for any rule of multiplying. Compiled once per target.
#if defined(TENON_MICROKERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_MICROKERNEL_INL
#undef TENON_MICROKERNEL_INL
#else
#define TENON_MICROKERNEL_INL
#endif

#include <array>

#include "kernels/gemm/microkernel.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Six rows of sums, a row of the panel and a broadcast must fit the registers: 16 or 32.
inline constexpr int64_t panel_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
/// The depth of one turn of the inner loop.
inline constexpr int64_t tile_turn = 4;

template <class V, std::size_t rows, std::size_t vectors>
using TileSums = std::array<std::array<V, vectors>, rows>;

/// A `Rule` has
/// - `D`, the tag of its sums;
/// - `broadcast(row, index)`, a vector of one step of depth of a left row;
/// - `load(row, vector)`, part of a row of the panel;
/// - `add(sum, left, right)`;
/// - `begin<rows, vectors>(args, first_row)` and `finish(sums, args, first_row)`;
/// - `is_unrolled` and `has_narrow_tiles`, which say what is worth its code.
template <class Rule, int64_t vectors, int64_t rows>
class Tile {
 public:
  /// `wait` is the depth until the prefetcher is due. Returns what is left of it.
  static HWY_NOINLINE int64_t multiply(const MicrokernelArgs& args, int64_t first,
                                       Prefetcher& prefetcher, int64_t wait) {
    Rule::template begin<rows, vectors>(args, first);
    // Braces do not zero NEON's vectors, but have them made here, with this target's attributes.
    Sums sums{};
    auto start = hn::Zero(typename Rule::D());
    if constexpr (hwy::IsFloat<hn::TFromD<typename Rule::D>>()) {
      // Adding to -0 changes nothing, so a single term keeps the sign of its zero.
      if (args.left.segments * args.left.segment_depth == args.term_depth) start = hn::Neg(start);
    }
    HWY_UNROLL(6)
    for (auto& row : sums) row.fill(start);
    const std::byte* panel = args.panel.data;
    const std::ptrdiff_t pitch = args.panel.row_pitch;
    const int64_t depth = args.left.segment_depth;
    const std::byte* const* pointers = args.left.pointers + first;
    for (int64_t segment = 0; segment < args.left.segments; ++segment, pointers += args.left.rows) {
      Rows left;
      HWY_UNROLL(6)
      for (int64_t row = 0; row < rows; ++row) left[row] = pointers[row];
      int64_t index = 0;
      for (; is_unrolled && index + tile_turn <= depth; index += tile_turn) {
        for (wait -= tile_turn; HWY_UNLIKELY(wait < 0);) wait += prefetcher.fetch();
        HWY_UNROLL(4)
        for (int64_t step = 0; step < tile_turn; ++step, panel += pitch)
          add_products(sums, left, index + step, panel);
      }
      HWY_UNROLL(1)
      for (; index < depth; ++index, panel += pitch) {
        // Seven rows are tiles of four and three, and both must fetch.
        if constexpr (Rule::is_unrolled && rows == 3) {
          for (--wait; HWY_UNLIKELY(wait < 0);) wait += prefetcher.fetch();
        }
        add_products(sums, left, index, panel);
      }
    }
    Rule::finish(sums, args, first);
    return wait;
  }

 private:
  using Sums = TileSums<hn::Vec<typename Rule::D>, rows, vectors>;
  using Rows = std::array<const std::byte*, rows>;
  /// Under four rows memory is the limit, and the hardware follows a short loop best.
  static constexpr bool is_unrolled = Rule::is_unrolled && rows >= 4;

  static HWY_INLINE void add_products(Sums& sums, const Rows& left, int64_t index,
                                      const std::byte* panel) {
    std::array<decltype(Rule::load(panel, 0)), vectors> right{};
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < vectors; ++vector) right[vector] = Rule::load(panel, vector);
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) {
      const auto factor = Rule::broadcast(left[row], index);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector)
        sums[row][vector] = Rule::add(sums[row][vector], factor, right[vector]);
    }
  }
};

template <class Rule, int64_t vectors>
void multiply_vectors(const MicrokernelArgs& args) {
  static constexpr std::array tiles{
      Tile<Rule, vectors, 1>::multiply, Tile<Rule, vectors, 2>::multiply,
      Tile<Rule, vectors, 3>::multiply, Tile<Rule, vectors, 4>::multiply,
      Tile<Rule, vectors, 5>::multiply, Tile<Rule, vectors, 6>::multiply};
  static_assert(tiles.size() == GemmConfig::mr);
  const LeftRows& left = args.left;
  Prefetcher prefetcher(args.prefetch, divide_up(left.rows, GemmConfig::mr) * left.segments *
                                           (left.segment_depth / tile_turn * tile_turn));
  int64_t wait = prefetcher.first_wait();
  for (int64_t first = 0; first < left.rows;) {
    // Under four rows there are too few sums to hide the latency, so the last two tiles share.
    const int64_t rest = left.rows - first;
    const int64_t rows = rest > 6 && rest < 10 ? (rest + 1) / 2 : std::min(rest, GemmConfig::mr);
    wait = tiles[rows - 1](args, first, prefetcher, wait);
    first += rows;
  }
}

/// Passes all the left rows by the panel, with the narrowest tile that covers the columns.
template <class Rule, int64_t vectors = Rule::has_narrow_tiles ? 1 : panel_vectors>
void multiply_panel(const MicrokernelArgs& args) {
  if constexpr (vectors < panel_vectors) {
    if (args.columns > vectors * int64_t{hn::MaxLanes(typename Rule::D())}) {
      multiply_panel<Rule, vectors + 1>(args);
      return;
    }
  }
  multiply_vectors<Rule, vectors>(args);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
