// The microkernel for a narrow panel. A vector holds `kr` steps of depth for each of fewer columns,
// and meets that many elements of a left row in one broadcast. So 4, 8, 12, 24 or 40 columns leave
// no lane of AVX-512 idle, and 16 do not wait for a load before each multiplication. All its
// tiles share one setup, and it fetches no weights ahead, which suits a shallow panel of any width.
#include "kernels/gemm/narrow_microkernel.hpp"

#include <cstring>

#include "kernels/gemm/microkernels/plain_rule_inl.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <std::size_t count>
using Vectors = std::array<FloatVector, count>;

/// Lane 0 of each, then lane 1 of each, and so on.
template <std::size_t count>
HWY_INLINE Vectors<count> interleaved(Vectors<count> lines) {
  HWY_UNROLL(2)
  for (std::size_t round = 1; round < count; round *= 2) {
    const Vectors<count> before = lines;
    HWY_UNROLL(2)
    for (std::size_t line = 0; line < count / 2; ++line) {
      const FloatVector partner = before[line + (count / 2)];
      lines[2 * line] = hn::InterleaveWholeLower(Floats(), before[line], partner);
      lines[(2 * line) + 1] = hn::InterleaveWholeUpper(Floats(), before[line], partner);
    }
  }
  return lines;
}

/// The sums of each `kr` neighbouring lanes.
template <int64_t kr, std::size_t count>
HWY_INLINE auto folded(const Vectors<count>& sums) {
  if constexpr (kr == 1) {
    return sums;
  } else {
    Vectors<(count + 1) / 2> halved;
    HWY_UNROLL(4)
    for (std::size_t index = 0; index < halved.size(); ++index) {
      const FloatVector lower = sums[2 * index];
      const FloatVector upper = sums[std::min((2 * index) + 1, count - 1)];
      halved[index] =
          hn::ConcatEven(Floats(), upper, lower) + hn::ConcatOdd(Floats(), upper, lower);
    }
    return folded<kr / 2>(halved);
  }
}

/// A segment is groups of `kr` steps. Each step that is left over is a group of its own, with zeros
/// in the other lanes of both operands, so that no infinity meets them.
template <int64_t kr, int64_t vectors>
class NarrowKernel {
 public:
  static void multiply(const MicrokernelArgs& given) {
    const MicrokernelArgs args = given;
    TileScope scope;
    const ConstBlock panel = kr == 1 ? args.panel : interleave_panel(args, scope);
    int64_t first = 0;
    for (; first + tile_rows <= args.left.rows; first += tile_rows)
      multiply_tile<tile_rows>(args, panel, first);
    for (; first < args.left.rows; ++first) multiply_tile<1>(args, panel, first);
  }

 private:
  static constexpr int64_t tile_rows = GemmConfig::mr / (vectors <= panel_vectors ? 1 : 2);
  static constexpr int64_t output_vectors = (vectors + kr - 1) / kr;

  template <int64_t steps>
  static HWY_INLINE void interleave_group(const ConstBlock& source, float* group) {
    HWY_UNROLL(4)
    for (int64_t output = 0; output < output_vectors; ++output) {
      Vectors<kr> lines;
      HWY_UNROLL(4)
      for (int64_t step = 0; step < kr; ++step)
        lines[step] =
            step < steps ? PlainRule<float>::load(source.row(step), output) : hn::Zero(Floats());
      lines = interleaved(lines);
      const int64_t end = std::min((output + 1) * kr, vectors);
      HWY_UNROLL(4)
      for (int64_t vector = output * kr; vector < end; ++vector)
        hn::StoreU(lines[vector % kr], Floats(), group + (vector * float_lanes));
    }
  }

  /// It has a row for each group.
  static HWY_INLINE ConstBlock interleave_panel(const MicrokernelArgs& args, TileScope& scope) {
    const int64_t depth = args.left.segment_depth;
    const int64_t groups = args.left.segments * ((depth / kr) + (depth % kr));
    const Block panel = take_block(scope, DType::F32, groups, vectors * float_lanes);
    int64_t group = 0;
    for (int64_t segment = 0; segment < args.left.segments; ++segment) {
      const ConstBlock source = args.panel.from(segment * depth, 0);
      int64_t step = 0;
      for (; step + kr <= depth; step += kr)
        interleave_group<kr>(source.from(step, 0), panel.row_as<float>(group++));
      for (; step < depth; ++step)
        interleave_group<1>(source.from(step, 0), panel.row_as<float>(group++));
    }
    return panel;
  }

  template <int64_t steps>
  static HWY_INLINE FloatVector broadcast(const float* elements) {
    const Floats d;
    if constexpr (kr == 1) {
      return hn::Set(d, *elements);
    } else if constexpr (steps == 1) {
      const hn::RebindToUnsigned<Floats> bits;
      const auto is_first = (hn::Iota(bits, 0) & hn::Set(bits, kr - 1)) == hn::Zero(bits);
      return hn::IfThenElseZero(hn::RebindMask(d, is_first), hn::Set(d, *elements));
    } else if constexpr (steps == 2) {
      double pair = 0;
      std::memcpy(&pair, elements, sizeof pair);
      return hn::BitCast(d, hn::Set(hn::Repartition<double, Floats>(), pair));
    } else {
      return hn::LoadDup128(d, elements);
    }
  }

  template <int64_t steps, std::size_t rows>
  static HWY_INLINE void add_group(TileSums<FloatVector, rows, vectors>& sums,
                                   const std::array<const float*, rows>& left, int64_t step,
                                   const std::byte* group) {
    Vectors<vectors> right;
    HWY_UNROLL(5)
    for (int64_t vector = 0; vector < vectors; ++vector)
      right[vector] = PlainRule<float>::load(group, vector);
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      const FloatVector factor = broadcast<steps>(left[row] + step);
      HWY_UNROLL(5)
      for (int64_t vector = 0; vector < vectors; ++vector)
        sums[row][vector] = PlainRule<float>::add(sums[row][vector], factor, right[vector]);
    }
  }

  template <int64_t rows>
  static HWY_INLINE void multiply_tile(const MicrokernelArgs& args, const ConstBlock& panel,
                                       int64_t first) {
    PlainRule<float>::begin<rows, output_vectors>(args, first);
    TileSums<FloatVector, rows, vectors> sums;
    HWY_UNROLL(6)
    for (auto& row : sums) row.fill(hn::Zero(Floats()));
    const int64_t depth = args.left.segment_depth;
    const int64_t ahead = std::min(2 * rows, args.left.rows - rows - first);
    const std::byte* group = panel.data;
    const std::byte* const* pointers = args.left.pointers + first;
    for (int64_t segment = 0; segment < args.left.segments; ++segment, pointers += args.left.rows) {
      std::array<const float*, rows> left;
      HWY_UNROLL(6)
      for (int64_t row = 0; row < rows; ++row) {
        left[row] = reinterpret_cast<const float*>(pointers[row]);
        // The hardware does not follow short segments that lie far apart.
        __builtin_prefetch(pointers[row + ahead]);
      }
      int64_t step = 0;
      for (; step + kr <= depth; step += kr, group += panel.row_pitch)
        add_group<kr>(sums, left, step, group);
      for (; step < depth; ++step, group += panel.row_pitch) add_group<1>(sums, left, step, group);
    }
    TileSums<FloatVector, rows, output_vectors> totals;
    HWY_UNROLL(6)
    for (int64_t row = 0; row < rows; ++row) totals[row] = folded<kr>(sums[row]);
    PlainRule<float>::finish(totals, args, first);
  }
};

/// Narrower vectors waste few lanes as they are, and have too few registers for these tiles.
template <int64_t lanes = float_lanes>
Microkernel kernel_for_panel([[maybe_unused]] int64_t columns, [[maybe_unused]] bool is_shallow) {
  if constexpr (lanes == 16) {
    if (columns <= 4) return NarrowKernel<4, 4 * 4 / lanes>::multiply;
    if (columns <= 8) return NarrowKernel<2, 2 * 8 / lanes>::multiply;
    if (columns <= 12) return NarrowKernel<4, 4 * 12 / lanes>::multiply;
    if (columns <= 16) return NarrowKernel<2, 2 * 16 / lanes>::multiply;
    if (columns <= 24) return NarrowKernel<2, 2 * 24 / lanes>::multiply;
    if (columns <= 32) return NarrowKernel<1, 32 / lanes>::multiply;
    if (columns <= 40) return NarrowKernel<2, 2 * 40 / lanes>::multiply;
    if (!is_shallow) return nullptr;
    return columns <= 48 ? NarrowKernel<1, 48 / lanes>::multiply
                         : NarrowKernel<1, 64 / lanes>::multiply;
  }
  return nullptr;
}

Microkernel narrow_microkernel(int64_t columns, int64_t depth) {
  return kernel_for<Microkernel, Op::DotGeneral, DType::F32>([&]() -> Microkernel {
    // Folding the lanes would outweigh fewer steps.
    constexpr int64_t least_depth = 8;
    constexpr int64_t most_shallow_depth = 47;
    return depth >= least_depth ? kernel_for_panel(columns, depth <= most_shallow_depth) : nullptr;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(narrow_microkernel, (int64_t columns, int64_t depth), (columns, depth))
