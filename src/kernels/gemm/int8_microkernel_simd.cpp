#include <cstring>

#include "core/memory/tile_scope.hpp"
#include "kernels/gemm/byte_tile.hpp"

// The first of the targets with dot instructions has all that bytes need.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (TENON_UNUSED_TARGETS | HWY_AVX3_ZEN4 | HWY_AVX3_SPR)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/int8_microkernel_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/microkernel_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

#ifdef __ARM_FEATURE_DOTPROD
constexpr bool has_dots = true;
#else
constexpr bool has_dots = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX3_DL : HWY_TARGET == HWY_NEON_BF16;
#endif

using Operand = std::conditional_t<has_dots, std::uint8_t, std::int16_t>;
using Weight = hwy::MakeSigned<Operand>;
using Ints = hn::ScalableTag<std::int32_t>;
using Sum = hn::Vec<Ints>;
using Operands = hn::Repartition<Operand, Ints>;
using Weights = hn::Repartition<Weight, Ints>;

constexpr int64_t lanes = hn::MaxLanes(Ints());
constexpr int64_t step = sizeof(std::int32_t) / sizeof(Operand);

/// Without dot instructions it multiplies pairs of i16, whose sum cannot saturate.
struct ByteRule {
  using Work = ByteStrip;
  using D = Ints;
  static constexpr bool is_unrolled = HWY_MAX_BYTES > 16 || has_dots;
  static constexpr bool has_narrow_tiles = true;

  static HWY_INLINE hn::Vec<Operands> broadcast(const std::byte* row, int64_t index) {
    std::int32_t elements = 0;
    std::memcpy(&elements, row + (index * sizeof elements), sizeof elements);
    return hn::BitCast(Operands(), hn::Set(D(), elements));
  }

  static HWY_INLINE auto load(const std::byte* row, int64_t vector) {
    const auto* weights = reinterpret_cast<const std::int8_t*>(row) + (vector * lanes * step);
    return resize_lanes<Weight>(hn::LoadU(hn::Rebind<std::int8_t, Operands>(), weights));
  }

  template <class Left, class Right>
  static HWY_INLINE Sum add(Sum sum, Left left, Right right) {
    if constexpr (has_dots) {
      sum = hn::SumOfMulQuadAccumulate(D(), left, right, sum);
    } else {
      sum = sum + hn::WidenMulPairwiseAdd(D(), left, right);
    }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2 && HWY_COMPILER_GCC
    // Integer sums may be regrouped, and the compiler would run out of registers in doing so.
    asm("" : "+v"(sum.raw));
#endif
    return sum;
  }

  template <int64_t rows, int64_t vectors>
  static HWY_INLINE void begin(const ByteStrip& strip, int64_t first) {
    if (strip.finish != nullptr) strip.finish->fetch({first, rows}, vectors * lanes);
  }

  template <std::size_t rows, std::size_t vectors>
  static HWY_INLINE void finish(TileSums<Sum, rows, vectors>& sums, const ByteStrip& strip,
                                int64_t first) {
    HWY_ALIGN std::array<std::byte, sizeof sums> near;
    const Block out = strip.finish != nullptr
                          ? dense_block(near.data(), DType::I32, vectors * lanes)
                          : strip.out.from(first, 0);
    const ConstBlock earlier = strip.earlier;
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        if (earlier.data == nullptr) break;
        sums[row][vector] +=
            hn::LoadU(D(), earlier.row_as<const std::int32_t>(first + row) + (vector * lanes));
      }
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector)
        hn::StoreU(sums[row][vector], D(), out.row_as<std::int32_t>(row) + (vector * lanes));
    }
    if (strip.finish != nullptr) (*strip.finish)(out, {first, rows}, strip.columns);
  }
};

/// Takes a whole panel of i16. The targets with dot instructions have no use for it.
struct WideRule : ByteRule {
  [[maybe_unused]] static constexpr bool has_narrow_tiles = false;

  static HWY_INLINE auto load(const std::byte* row, int64_t vector) {
    return hn::Load(Weights(), reinterpret_cast<const Weight*>(row) + (vector * lanes * step));
  }
};

template <class Rule>
void widen_and_multiply(ByteStrip& strip) {
  const int64_t vectors = strip.left.segments * strip.left.segment_depth * panel_vectors;
  TileScope scope;
  auto* wide = scope.take_array<Weight>(vectors * lanes * step);
  const std::byte* narrow = strip.panel.data;
  for (int64_t vector = 0; vector < vectors; ++vector)
    hn::Store(ByteRule::load(narrow, vector), Weights(), wide + (vector * lanes * step));
  strip.panel = {reinterpret_cast<std::byte*>(wide), strip.panel.row_pitch * 2};
  multiply_strip<Rule>(strip);
}

void multiply(const ByteStrip& given) {
  ByteStrip strip = given;
  strip.left.segment_depth = round_up(strip.left.segment_depth, byte_depth_granule) / step;
  if constexpr (!has_dots && ByteRule::is_unrolled) {
    // Widening the panel first pays once enough rows pass by it.
    if (strip.columns == panel_vectors * lanes && strip.left.rows >= 4 * TileKernel::rows) {
      widen_and_multiply<WideRule>(strip);
      return;
    }
  }
  multiply_strip<ByteRule>(strip);
}

void stage(const ByteRows& source, const Block& out) {
  const hn::Rebind<std::uint8_t, Operands> bytes;
  constexpr int64_t width = hn::MaxLanes(Operands());
  const auto flip = hn::Set(bytes, source.flip);
  const auto staged = [&](auto given) HWY_ATTR { return resize_lanes<Operand>(given ^ flip); };
  const bool is_one_row = source.block.row_pitch == source.columns &&
                          out.row_pitch == source.columns * out.column_pitch;
  const int64_t together = is_one_row ? source.rows : 1;
  const int64_t count = together * source.columns;
  for (int64_t row = 0; row < source.rows; row += together) {
    const auto* from = source.block.row_as<const std::uint8_t>(row);
    auto* to = out.row_as<Operand>(row);
    int64_t at = 0;
    for (; at + width <= count; at += width)
      hn::StoreU(staged(hn::LoadU(bytes, from + at)), Operands(), to + at);
    if (at < count)
      store_first(staged(load_first(bytes, from + at, count - at)), Operands(), to + at,
                  count - at);
  }
}

void interleave(const ByteRows& source, const Block& panel, std::int32_t* sums) {
  const hn::Rebind<std::int8_t, Ints> bytes;
  const auto flip = hn::Set(bytes, static_cast<std::int8_t>(source.flip));
  const ConstBlock block = source.block;
  const int64_t depth = source.rows;
  for (int64_t column = 0; column < source.columns; column += lanes) {
    Sum total = hn::LoadU(Ints(), sums + column);
    const auto take = [&](int64_t row) HWY_ATTR {
      if (row >= depth) return hn::Zero(bytes);
      const auto weights = hn::LoadU(bytes, block.row_as<const std::int8_t>(row) + column) ^ flip;
      total += hn::PromoteTo(Ints(), weights);
      return weights;
    };
    for (int64_t row = 0; row < round_up(depth, byte_depth_granule); row += step) {
      auto* out = panel.row_as<std::int8_t>(row / step) + (column * step);
      if constexpr (has_dots) {
        hn::StoreInterleaved4(take(row), take(row + 1), take(row + 2), take(row + 3), bytes, out);
      } else {
        hn::StoreInterleaved2(take(row), take(row + 1), bytes, out);
      }
    }
    hn::StoreU(total, Ints(), sums + column);
  }
}

void sum_rows(const LeftRows& left, std::int32_t* sums) {
  constexpr int64_t width = hn::MaxLanes(Operands());
  const auto ones = hn::Set(Weights(), 1);
  const int64_t depth = left.segment_depth;
  for (int64_t row = 0; row < left.rows; ++row) {
    Sum total = hn::InsertLane(hn::Zero(Ints()), 0, sums[row]);
    for (int64_t segment = 0; segment < left.segments; ++segment) {
      const auto* from =
          reinterpret_cast<const Operand*>(left.pointers[(segment * left.rows) + row]);
      for (int64_t at = 0; at < depth; at += width) {
        total = ByteRule::add(total, load_first(Operands(), from + at, std::min(depth - at, width)),
                              ones);
      }
    }
    sums[row] = hn::ReduceSum(Ints(), total);
  }
}

ByteTileKernel find_tile() {
  return {.columns = panel_vectors * lanes,
          .lanes = lanes,
          .step = step,
          .operand = has_dots ? DType::U8 : DType::I16,
          .multiply = multiply,
          .stage = stage,
          .interleave = interleave,
          .sum_rows = sum_rows};
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_tile);

ByteTileKernel byte_tile_kernel() {
  return HWY_DYNAMIC_DISPATCH(find_tile)();
}

}  // namespace tenon::kernels
#endif
