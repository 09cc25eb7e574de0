// Scaling the operands of paired products, and bounding their errors. Compiled once per target.
#if defined(TENON_PAIRING_GUARD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_PAIRING_GUARD_INL
#undef TENON_PAIRING_GUARD_INL
#else
#define TENON_PAIRING_GUARD_INL
#endif

#include "kernels/gemm/pairing.hpp"
#include "kernels/simd/vector_folds_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Between the thirds of a packed row. The last has the steps that are left over too.
inline constexpr int64_t third_pitch = (most_paired_depth / 3) + 16;
/// The `c` of the bound. About this suits dense rows and rectified ones alike.
inline constexpr float clipped_size = 0.75F;
/// Of the 2^11 roundings of the terms' magnitudes that are allowed, the terms themselves take up to
/// two for each turn, and one for each block.
inline constexpr int64_t spare_roundings =
    2048 - (2 * most_paired_depth / 3) - most_paired_blocks - 16;

/// A row's sums start at minus half its cross terms, so those add at most half their magnitudes to
/// any partial sum. Summing them beforehand, and rounding their factors, takes under 20 more.
constexpr int64_t cross_roundings(int64_t depth) {
  return (depth / 3) + 20;
}

/// For rows with these `errors` and `counts`.
HWY_INLINE hn::Mask<Floats> are_safe(FloatVector errors, FloatVector counts,
                                     const PanelProfile& panel) {
  using V = FloatVector;
  V terms = hn::Zero(Floats());
  for (std::size_t index = 0; index < pairing_thresholds.size(); ++index) {
    terms = hn::Max(terms, hn::MulSub(counts, splat<V>(pairing_thresholds[index]),
                                      splat<V>(panel.shortfalls[index])));
  }
  return errors + splat<V>(panel.error) < terms * splat<V>(clipped_size * spare_roundings);
}

/// Powers of two whose product is 1.
struct Scaling {
  FloatVector scale;
  FloatVector unit;
};

/// Brings a mean square into [1/2, 2). Outside a range in which nothing that matters overflows or
/// underflows, the scale is NaN, which the guard refuses.
HWY_INLINE Scaling scaling_of(FloatVector mean_square) {
  const hn::RebindToUnsigned<Floats> bits;
  const auto exponent = hn::ShiftRight<23>(hn::BitCast(bits, hn::Abs(mean_square)));
  const auto unit = hn::ShiftLeft<23>(hn::ShiftRight<1>(exponent + hn::Set(bits, 128)));
  const auto is_moderate =
      hn::And(mean_square > splat<FloatVector>(0x1p-80), mean_square < splat<FloatVector>(0x1p80));
  return {hn::IfThenElse(is_moderate, hn::BitCast(Floats(), hn::Set(bits, 254 << 23) - unit),
                         hn::NaN(Floats())),
          hn::BitCast(Floats(), unit)};
}

/// A vector of the columns of a panel.
class PanelColumns {
 public:
  using V = FloatVector;

  PanelColumns(const ConstBlock& panel, int64_t depth, int64_t first)
      : weights_(panel.from(0, first)), depth_(depth), first_(first) {
    V sizes = hn::Zero(Floats());
    V squares = sizes;
    V cross = sizes;
    for_each_turn(
        [&](V one, V other, V third) HWY_ATTR {
          squares = squares + hn::MulAdd(one, one, hn::MulAdd(other, other, third * third));
          sizes = sizes + (hn::Abs(one) + hn::Abs(other) + hn::Abs(third));
          cross = hn::MulAdd(one, other, cross);
        },
        splat<V>(1));
    is_dead_ = sizes == hn::Zero(Floats());
    mean_square_ = squares / splat<V>(depth);
    cross_ = cross;
  }

  V mean_square() const { return mean_square_; }

  /// Whether they are so near that size that scaling would gain little.
  bool are_near(float size) const {
    const auto is_near =
        hn::And(mean_square_ > splat<V>(size * size / 5), mean_square_ < splat<V>(size * size * 9));
    return hn::AllTrue(Floats(), hn::Or(is_near, is_dead_));
  }

  void add_to(PanelProfile& profile, float size) const {
    const V sizes = splat<V>(size);
    const Scaling scaling =
        profile.needs_scaling ? scaling_of(mean_square_) : Scaling{splat<V>(1) / sizes, sizes};
    const V scale = hn::IfThenZeroElse(is_dead_, scaling.scale);
    const V start = cross_ * scale * scale * splat<V>(-0.5);
    store(scale * sizes, &profile.scales[first_]);
    store(hn::IfThenZeroElse(is_dead_, scaling.unit / sizes), &profile.units[first_]);
    store(start * sizes * sizes, &profile.starts[first_]);
    store(bound(profile, scale, start) * sizes * sizes, &profile.ends[first_]);
  }

 private:
  /// The steps that are left over come as turns without a pair.
  template <class Visit>
  HWY_INLINE void for_each_turn(const Visit& visit, V scale) const {
    const auto at = [&](int64_t step) HWY_ATTR {
      return hn::LoadU(Floats(), weights_.row_as<const float>(step));
    };
    const int64_t turns = depth_ / 3;
    V signed_scale = scale;
    for (int64_t turn = 0; turn < turns; ++turn, signed_scale = hn::Neg(signed_scale))
      visit(at(turn) * scale, at(turns + turn) * signed_scale, at((2 * turns) + turn) * scale);
    for (int64_t step = 3 * turns; step < depth_; ++step)
      visit(hn::Zero(Floats()), hn::Zero(Floats()), at(step) * scale);
  }

  /// Each partial sum of the cross terms is rounded once here, and twice in the microkernel.
  /// Returns the last.
  HWY_INLINE V bound(PanelProfile& profile, V scale, V cross) const {
    const Floats d;
    V partials = hn::Abs(cross);
    std::array<V, pairing_thresholds.size()> clipped;
    clipped.fill(hn::Zero(d));
    for_each_turn(
        [&](V first, V second, V third) HWY_ATTR {
          cross = hn::MulAdd(first, second, cross);
          partials = partials + hn::Abs(cross);
          HWY_UNROLL(5)
          for (std::size_t index = 0; index < clipped.size(); ++index) {
            const V most = splat<V>(pairing_thresholds[index]);
            clipped[index] =
                clipped[index] + (hn::Min(hn::Abs(first), most) + hn::Min(hn::Abs(second), most) +
                                  hn::Min(hn::Abs(third), most));
          }
        },
        scale);
    // The terms come to less than the depth, and are rounded twice as factors.
    const V error =
        (partials * splat<V>(3)) + (hn::Abs(cross) * splat<V>(2)) + splat<V>(2 * depth_);
    profile.error = std::max(profile.error,
                             hn::ReduceMax(d, hn::IfThenElse(hn::IsNaN(error), hn::Inf(d), error)));
    for (std::size_t index = 0; index < clipped.size(); ++index) {
      const V shortfall = splat<V>(pairing_thresholds[index]) * splat<V>(depth_) - clipped[index];
      profile.shortfalls[index] = std::max(
          profile.shortfalls[index], hn::ReduceMax(d, hn::IfThenZeroElse(is_dead_, shortfall)));
    }
    return cross;
  }

  ConstBlock weights_;
  int64_t depth_;
  int64_t first_;
  hn::Mask<Floats> is_dead_{};
  V mean_square_{};
  V cross_{};
};

inline std::array<PanelColumns, 4> columns_of(const ConstBlock& panel, int64_t depth) {
  return {{{panel, depth, 0}, {panel, depth, 16}, {panel, depth, 32}, {panel, depth, 48}}};
}

/// That of the median column, within a range in which no product of two units overflows.
inline float size_of(const ConstBlock& panel, int64_t depth) {
  PanelProfile::Columns units;
  for (float* next = units.data(); const PanelColumns& columns : columns_of(panel, depth))
    store(scaling_of(columns.mean_square()).unit, std::exchange(next, next + float_lanes));
  std::ranges::nth_element(units, units.begin() + (paired_columns / 2));
  return std::clamp(units[paired_columns / 2], 0x1p-20F, 0x1p20F);
}

inline PanelProfile profile_of(const ConstBlock& panel, int64_t depth, float size) {
  const std::array all = columns_of(panel, depth);
  PanelProfile profile{};
  for (const PanelColumns& columns : all) profile.needs_scaling |= !columns.are_near(size);
  for (const PanelColumns& columns : all) columns.add_to(profile, size);
  // These are the figures of a row of normal numbers, rectified.
  profile.is_promising = hn::AllTrue(
      Floats(),
      are_safe(splat<FloatVector>(0.11 * static_cast<double>(depth * cross_roundings(depth))),
               splat<FloatVector>(0.39 * static_cast<double>(depth)), profile));
  return profile;
}

/// The row in one piece: where it lies, or in `line`.
HWY_INLINE const float* joined_row(LeftRows left, int64_t row, float* line) {
  const auto segment = [&](int64_t index) {
    return reinterpret_cast<const float*>(left.pointers[(index * left.rows) + row]);
  };
  if (left.segments == 1) return segment(0);
  for (int64_t index = 0; index < left.segments; ++index) {
    for (int64_t at = 0; at < left.segment_depth; at += float_lanes)
      store(load_first(Floats(), segment(index) + at, left.segment_depth - at),
            line + (index * left.segment_depth) + at);
  }
  return line;
}

/// Calls `visit(at, first, second, third)` on vectors of the thirds of a row.
template <class Visit>
HWY_INLINE void for_each_thirds(const float* row, int64_t depth, const Visit& visit) {
  const Floats d;
  const int64_t turns = depth / 3;
  int64_t at = 0;
  for (; at + float_lanes <= turns; at += float_lanes)
    visit(at, hn::LoadU(d, row + at), hn::LoadU(d, row + turns + at),
          hn::LoadU(d, row + (2 * turns) + at));
  for (; (2 * turns) + at < depth; at += float_lanes) {
    const int64_t pairs = std::max<int64_t>(turns - at, 0);
    visit(at, load_first(d, row + at, pairs), load_first(d, row + turns + at, pairs),
          load_first(d, row + (2 * turns) + at, depth - (2 * turns) - at));
  }
}

/// Scales a row into its thirds, and sums by lane what the guard needs of it.
struct GuardedRow {
  HWY_INLINE GuardedRow(const float* source, int64_t depth, FloatVector scale, FloatVector most,
                        float* out) {
    using V = FloatVector;
    for_each_thirds(source, depth, [&](int64_t at, V first, V second, V third) HWY_ATTR {
      store(first = first * scale, out + at);
      store(second = second * scale, out + third_pitch + at);
      store(third = third * scale, out + (2 * third_pitch) + at);
      cross = hn::MulAdd(first, second, cross);
      cross_sizes = hn::MulAdd(hn::Abs(first), hn::Abs(second), cross_sizes);
      clipped = clipped + (hn::Min(hn::Abs(first), most) + hn::Min(hn::Abs(second), most) +
                           hn::Min(hn::Abs(third), most));
    });
  }

  FloatVector cross = hn::Zero(Floats());
  FloatVector cross_sizes = cross;
  FloatVector clipped = cross;
};

inline PairedRows pack_rows(const LeftRows& left, float size, TileScope& scope) {
  using V = FloatVector;
  const int64_t depth = left.segments * left.segment_depth;
  const auto list = [&] { return scope.take_array<float>(round_up(left.rows, float_lanes)); };
  const auto [units, halves, errors, counts] = std::array{list(), list(), list(), list()};
  auto* thirds = scope.take_array<float>(left.rows * 3 * third_pitch);
  const int64_t line_pitch = round_up(depth, float_lanes) + float_lanes;
  auto* lines = scope.take_array<float>(float_lanes * line_pitch);
  for (int64_t first = 0; first < left.rows; first += float_lanes) {
    const int64_t count = std::min(float_lanes, left.rows - first);
    std::array<const float*, float_lanes> sources{};
    VectorSquare sums;
    for (int64_t row = 0; row < float_lanes; ++row) {
      V squares = hn::Zero(Floats());
      if (row < count) {
        sources[row] = joined_row(left, first + row, lines + (row * line_pitch));
        for_each_thirds(sources[row], depth, [&](int64_t /*at*/, V one, V other, V third) HWY_ATTR {
          squares = squares + hn::MulAdd(one, one, hn::MulAdd(other, other, third * third));
        });
      }
      sums[row] = squares;
    }
    const Scaling scaling = scaling_of(sums_of(sums) / splat<V>(depth));
    std::array<float, float_lanes> scales{};
    store(scaling.scale * splat<V>(size), scales.data());
    VectorSquare cross_sizes = sums;
    VectorSquare clipped = sums;
    for (int64_t row = 0; row < count; ++row) {
      const GuardedRow scaled(sources[row], depth, splat<V>(scales[row]),
                              splat<V>(clipped_size * size),
                              thirds + ((first + row) * 3 * third_pitch));
      sums[row] = scaled.cross * hn::OddEven(splat<V>(-0.5), splat<V>(0.5));
      cross_sizes[row] = scaled.cross_sizes;
      clipped[row] = scaled.clipped;
    }
    const V inverse = splat<V>(1 / size);
    store(scaling.unit * inverse, units + first);
    store(sums_of(sums), halves + first);
    store(sums_of(cross_sizes) * inverse * inverse * splat<V>(cross_roundings(depth)),
          errors + first);
    store(sums_of(clipped) * inverse * splat<V>(1 / clipped_size), counts + first);
  }
  return {thirds, units, halves, errors, counts};
}

struct Verdict {
  std::span<const std::int32_t> safe;
  std::span<const std::int32_t> refused;
};

HWY_INLINE Verdict judge(const PairedOperands& operands, int64_t rows, TileScope& scope) {
  const Floats d;
  const hn::RebindToSigned<Floats> indices;
  auto* safe = scope.take_array<std::int32_t>(rows + float_lanes);
  auto* refused = scope.take_array<std::int32_t>(rows + float_lanes);
  std::size_t safe_count = 0;
  for (int64_t first = 0; first < rows; first += float_lanes) {
    const auto is_safe =
        hn::RebindMask(indices, are_safe(load_first(d, operands.rows.errors + first, rows - first),
                                         load_first(d, operands.rows.counts + first, rows - first),
                                         *operands.panel));
    const auto numbers = hn::Iota(indices, first);
    hn::StoreU(hn::CompressNot(numbers, is_safe), indices, refused + (first - safe_count));
    hn::StoreU(hn::Compress(numbers, is_safe), indices, safe + safe_count);
    safe_count += hn::CountTrue(indices, is_safe);
  }
  return {{safe, safe_count}, {refused, rows - safe_count}};
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
