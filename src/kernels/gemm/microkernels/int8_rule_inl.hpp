// The microkernel and packers of int8, for any instruction that multiplies. Compiled once per
// target.
#if defined(TENON_INT8_RULE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_INT8_RULE_INL
#undef TENON_INT8_RULE_INL
#else
#define TENON_INT8_RULE_INL
#endif

#include <cstring>

#include "kernels/gemm/microkernels/microkernel_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Takes a whole panel that has been widened to i16.
template <class Rule>
struct WidenedRule : Rule {
  static constexpr bool has_narrow_tiles = false;
  static HWY_INLINE auto load(const std::byte* row, int64_t vector) {
    return hn::Load(typename Rule::Weights(), reinterpret_cast<const typename Rule::Weight*>(row) +
                                                  (vector * Rule::lanes * Rule::kr));
  }
};

/// `Dot` has the `Left` element, and `add(sum, left, right)`, which adds to each lane the products
/// of as many left elements and signed weights as the lane holds.
template <class Dot>
struct Int8Rule : Dot {
  using D = hn::ScalableTag<std::int32_t>;
  using Sum = hn::Vec<D>;
  using Left = typename Dot::Left;
  using Weight = hwy::MakeSigned<Left>;
  using Lefts = hn::Repartition<Left, D>;
  using Weights = hn::Repartition<Weight, D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t kr = sizeof(std::int32_t) / sizeof(Left);
  static constexpr int64_t depth_granule = 4;
  static constexpr bool is_unrolled = HWY_MAX_BYTES > 16 || kr == 4;
  static constexpr bool has_narrow_tiles = true;

  static GemmConfig config(std::string_view name) {
    return {.name = name,
            .left = dtype_of<Left>,
            .right = DType::I8,
            .sum = DType::I32,
            .nr = panel_vectors * lanes,
            .lanes = lanes,
            .kr = kr,
            .depth_granule = depth_granule,
            .mc = 198,
            .kc = 576,
            .kc_granule = 16,
            .cost = 1.0 / kr,
            .fuses = GemmConfig::Fuses::Epilogue,
            .microkernel = multiply,
            .pack_left = pack_left,
            .pack_right = pack_right,
            .sum_rows = sum_rows};
  }

  static HWY_INLINE hn::Vec<Lefts> broadcast(const std::byte* row, int64_t index) {
    std::int32_t elements = 0;
    std::memcpy(&elements, row + (index * sizeof elements), sizeof elements);
    return hn::BitCast(Lefts(), hn::Set(D(), elements));
  }
  static HWY_INLINE auto load(const std::byte* row, int64_t vector) {
    const auto* weights = reinterpret_cast<const std::int8_t*>(row) + (vector * lanes * kr);
    return resize_lanes<Weight>(hn::LoadU(hn::Rebind<std::int8_t, Lefts>(), weights));
  }

  template <int64_t rows, int64_t vectors>
  static HWY_INLINE void begin(const MicrokernelArgs& args, int64_t first) {
    if (args.epilogue != nullptr) args.epilogue->prefetch({first, rows}, vectors * lanes);
  }

  template <std::size_t rows, std::size_t vectors>
  static HWY_INLINE void finish(TileSums<Sum, rows, vectors>& sums, const MicrokernelArgs& args,
                                int64_t first) {
    HWY_ALIGN std::array<std::byte, sizeof sums> near;
    const Block out = args.epilogue != nullptr
                          ? dense_block(near.data(), DType::I32, vectors * lanes)
                          : args.out.from(first, 0);
    const ConstBlock addend = args.addend;
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        if (addend.data == nullptr) break;
        sums[row][vector] +=
            hn::LoadU(D(), addend.row_as<const std::int32_t>(first + row) + (vector * lanes));
      }
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector)
        hn::StoreU(sums[row][vector], D(), out.row_as<std::int32_t>(row) + (vector * lanes));
    }
    if (args.epilogue != nullptr)
      args.epilogue->store(*args.epilogue, out, {first, rows}, args.columns);
  }

 private:
  /// Its segments are read up to the next granule.
  static void multiply(const MicrokernelArgs& given) {
    MicrokernelArgs args = given;
    args.left.segment_depth = round_up(args.left.segment_depth, depth_granule) / kr;
    if constexpr (kr == 2 && is_unrolled) {
      // Widening the panel first pays once enough rows pass by it.
      if (args.columns == panel_vectors * lanes && args.left.rows >= 4 * GemmConfig::mr) {
        const int64_t vectors = args.left.segments * args.left.segment_depth * panel_vectors;
        TileScope scope;
        auto* wide = scope.take_array<Weight>(vectors * lanes * kr);
        for (int64_t vector = 0; vector < vectors; ++vector)
          hn::Store(load(given.panel.data, vector), Weights(), wide + (vector * lanes * kr));
        args.panel = {reinterpret_cast<std::byte*>(wide), args.panel.row_pitch * 2};
        return multiply_panel<WidenedRule<Int8Rule>>(args);
      }
    }
    multiply_panel<Int8Rule>(args);
  }

  static void pack_left(const PackArgs& given) {
    const PackArgs args = given;
    const hn::Rebind<std::uint8_t, Lefts> bytes;
    constexpr int64_t width = hn::MaxLanes(Lefts());
    const auto flip = hn::Set(bytes, args.flip);
    const auto packed = [&](auto elements) HWY_ATTR {
      return hn::BitCast(Lefts(), resize_lanes<hwy::MakeUnsigned<Left>>(elements ^ flip));
    };
    const bool is_one_row = args.source.row_pitch == args.columns &&
                            args.out.row_pitch == args.columns * args.out.column_pitch;
    const int64_t together = is_one_row ? args.rows : 1;
    const int64_t count = together * args.columns;
    for (int64_t row = 0; row < args.rows; row += together) {
      const auto* from = args.source.row_as<const std::uint8_t>(row);
      auto* to = args.out.row_as<Left>(row);
      int64_t at = 0;
      for (; at + width <= count; at += width)
        hn::StoreU(packed(hn::LoadU(bytes, from + at)), Lefts(), to + at);
      if (at < count)
        store_first(packed(load_first(bytes, from + at, count - at)), Lefts(), to + at, count - at);
    }
  }

  static void pack_right(const PackArgs& given) {
    const PackArgs args = given;
    const hn::Rebind<std::int8_t, D> bytes;
    const auto flip = hn::Set(bytes, static_cast<std::int8_t>(args.flip));
    for (int64_t column = 0; column < args.columns; column += lanes) {
      Sum total = hn::LoadU(D(), args.column_sums + column);
      const auto take = [&](int64_t row) HWY_ATTR {
        if (row >= args.rows) return hn::Zero(bytes);
        const auto weights =
            hn::LoadU(bytes, args.source.row_as<const std::int8_t>(row) + column) ^ flip;
        total += hn::PromoteTo(D(), weights);
        return weights;
      };
      for (int64_t row = 0; row < round_up(args.rows, depth_granule); row += kr) {
        auto* out = args.out.row_as<std::int8_t>(row / kr) + (column * kr);
        if constexpr (kr == 4) {
          hn::StoreInterleaved4(take(row), take(row + 1), take(row + 2), take(row + 3), bytes, out);
        } else {
          hn::StoreInterleaved2(take(row), take(row + 1), bytes, out);
        }
      }
      hn::StoreU(total, D(), args.column_sums + column);
    }
  }

  static void sum_rows(const LeftRows& left, std::int32_t* sums) {
    constexpr int64_t width = hn::MaxLanes(Lefts());
    const auto ones = hn::Set(Weights(), 1);
    const int64_t depth = left.segment_depth;
    for (int64_t row = 0; row < left.rows; ++row) {
      Sum total = hn::InsertLane(hn::Zero(D()), 0, sums[row]);
      for (int64_t segment = 0; segment < left.segments; ++segment) {
        const auto* from =
            reinterpret_cast<const Left*>(left.pointers[(segment * left.rows) + row]);
        for (int64_t at = 0; at < depth; at += width)
          total =
              Dot::add(total, load_first(Lefts(), from + at, std::min(depth - at, width)), ones);
      }
      sums[row] = hn::ReduceSum(D(), total);
    }
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
