// The microkernel of paired products, and its guard. Sixteen registers are too few for it.
#include "kernels/gemm/pairing.hpp"

#include "kernels/gemm/microkernels/pairing_guard_inl.hpp"
#include "kernels/gemm/microkernels/plain_rule_inl.hpp"
#include "kernels/instantiate.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

using Plain = PlainRule<float>;
using Line = std::array<FloatVector, panel_vectors>;
static_assert(panel_vectors * float_lanes == paired_columns);

/// Takes sums through the epilogue, into those rows of the output.
HWY_NOINLINE void finish_rows(std::span<const Line> sums, const MicrokernelArgs& args,
                              const std::int32_t* rows) {
  for (const Line& line : sums) {
    TileSums<FloatVector, 1, panel_vectors> own{line};
    Plain::finish(own, args, *rows++);
  }
}

/// The plain product, for left rows whose places in the output are the `format`.
struct ListedRule : Plain {
  static constexpr bool has_narrow_tiles = false;

  template <int64_t rows, int64_t vectors>
  static HWY_INLINE void begin(const MicrokernelArgs& args, int64_t first) {
    for (int64_t row = first; row < first + rows; ++row)
      Plain::begin<1, vectors>(args, static_cast<const std::int32_t*>(args.format)[row]);
  }

  template <std::size_t rows>
  static HWY_INLINE void finish(std::array<Line, rows>& sums, const MicrokernelArgs& args,
                                int64_t first) {
    std::array<Line, rows> stored = sums;
    finish_rows(stored, args, static_cast<const std::int32_t*>(args.format) + first);
  }
};

void multiply_plainly(MicrokernelArgs args, std::span<const std::int32_t> rows, TileScope& scope) {
  const LeftRows all = args.left;
  auto* pointers = scope.take_array<const std::byte*>(all.segments * std::ssize(rows));
  args.left.pointers = pointers;
  args.left.rows = std::ssize(rows);
  args.format = rows.data();
  for (int64_t segment = 0; segment < all.segments; ++segment) {
    for (const std::int32_t row : rows) *pointers++ = all.pointers[(segment * all.rows) + row];
  }
  multiply_panel<ListedRule>(args);
}

// A broadcast into a register takes the turn of an addition, and one within an instruction that of
// a load. Compilers would make each broadcast once, whatever is asked for.

template <bool subtracts>
HWY_INLINE FloatVector combine(FloatVector vector, const float& number) {
  FloatVector result;
  if constexpr (subtracts) {
    asm("vsubps %2%{1to16%}, %1, %0" : "=v"(result.raw) : "v"(vector.raw), "m"(number));
  } else {
    asm("vaddps %2%{1to16%}, %1, %0" : "=v"(result.raw) : "v"(vector.raw), "m"(number));
  }
  return result;
}

template <bool subtracts>
HWY_INLINE FloatVector combine(FloatVector vector, FloatVector number) {
  return subtracts ? vector - number : vector + number;
}

HWY_INLINE void add_product(FloatVector& sum, FloatVector vector, const float& number) {
  asm("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum.raw) : "v"(vector.raw), "m"(number));
}

template <bool subtracts>
HWY_INLINE void add_product(FloatVector& sum, FloatVector one, FloatVector other) {
  if constexpr (subtracts) {
    asm("vfnmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(one.raw), "v"(other.raw));
  } else {
    sum = Plain::add(sum, one, other);
  }
}

HWY_INLINE Line line_of(const float* numbers) {
  Line line;
  HWY_UNROLL(4)
  for (int64_t vector = 0; vector < panel_vectors; ++vector)
    line[vector] = hn::LoadU(Floats(), numbers + (vector * float_lanes));
  return line;
}

const float* scaled(const float* weights, int64_t depth, const PanelProfile& profile,
                    TileScope& scope) {
  if (!profile.needs_scaling) return weights;
  const Line scales = line_of(profile.scales.data());
  auto* copy = scope.take_array<float>(depth * paired_columns);
  for (int64_t at = 0; at < depth * paired_columns; at += paired_columns) {
    const Line line = line_of(weights + at);
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < panel_vectors; ++vector)
      store(line[vector] * scales[vector], copy + at + (vector * float_lanes));
  }
  return copy;
}

/// Passes rows by a panel, four at a time.
class PairedProduct {
 public:
  PairedProduct(const MicrokernelArgs& args, int64_t rows, TileScope& scope)
      : args_(args),
        operands_(*static_cast<const PairedOperands*>(args.format)),
        depth_(args.left.segments * args.left.segment_depth),
        weights_(scaled(args.panel.row_as<const float>(0), depth_, *operands_.panel, scope)),
        prefetcher_(args.prefetch, divide_up(rows, paired_tile_rows) * (depth_ / 6 * 6)),
        wait_(prefetcher_.first_wait()) {}

  HWY_NOINLINE void multiply(std::span<const std::int32_t> rows) {
    Rows left;
    Sums sums;
    HWY_UNROLL(4)
    for (std::size_t index = 0; index < left.size(); ++index) {
      const int64_t row = rows[std::min(index, rows.size() - 1)];
      Plain::begin<1, panel_vectors>(args_, row);
      left[index] = operands_.rows.thirds + (row * 3 * third_pitch);
      sums[index] = line_of(operands_.panel->starts.data());
      HWY_UNROLL(4)
      for (FloatVector& sum : sums[index])
        sum = sum - splat<FloatVector>(operands_.rows.half_cross_sums[row]);
    }
    add_all(sums, left);
    HWY_UNROLL(4)
    for (std::size_t index = 0; index < sums.size(); ++index)
      take_cross_terms_out(sums[index], rows[std::min(index, rows.size() - 1)]);
    if (rows.size() == sums.size() && rows.back() - rows.front() == paired_tile_rows - 1)
      return Plain::finish(sums, args_, rows.front());
    const Sums stored = sums;
    finish_rows(std::span(stored).first(rows.size()), args_, rows.data());
  }

 private:
  using Sums = std::array<Line, paired_tile_rows>;
  using Rows = std::array<const float*, paired_tile_rows>;

  HWY_INLINE void add_all(Sums& sums, const Rows& left) {
    const int64_t turns = depth_ / 3;
    const float* const weights = weights_;
    const auto right = [&](int64_t turn) HWY_ATTR {
      const float* first = weights + (turn * paired_columns);
      return std::array{line_of(first), line_of(first + (turns * paired_columns)),
                        line_of(first + (2 * turns * paired_columns))};
    };
    int64_t wait = wait_;
    int64_t turn = 0;
    HWY_UNROLL(1)
    for (; turn + 2 <= turns; turn += 2) {
      for (wait -= 6; HWY_UNLIKELY(wait < 0);) wait += prefetcher_.fetch();
      add_turn<false>(sums, left, turn, right(turn));
      add_turn<true>(sums, left, turn + 1, right(turn + 1));
    }
    wait_ = wait;
    if (turn < turns) add_turn<false>(sums, left, turn, right(turn));
    HWY_UNROLL(1)
    for (int64_t step = 3 * turns; step < depth_; ++step) {
      const Line line = line_of(weights + (step * paired_columns));
      HWY_UNROLL(4)
      for (int64_t row = 0; row < paired_tile_rows; ++row) {
        HWY_UNROLL(4)
        for (int64_t vector = 0; vector < panel_vectors; ++vector)
          add_product(sums[row][vector], line[vector],
                      left[row][(2 * (third_pitch - turns)) + step]);
      }
    }
  }

  template <bool subtracts>
  static HWY_INLINE void add_turn(Sums& sums, const Rows& left, int64_t turn,
                                  const std::array<Line, 3>& right) {
    HWY_UNROLL(4)
    for (int64_t row = 0; row < paired_tile_rows; ++row) {
      const float* own = left[row] + turn;
      const auto second = splat<FloatVector>(own[third_pitch]);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < panel_vectors; ++vector) {
        const FloatVector factor = combine<subtracts>(right[1][vector], own[0]);
        add_product(sums[row][vector], right[2][vector], own[2 * third_pitch]);
        add_product<subtracts>(sums[row][vector], factor,
                               combine<subtracts>(right[0][vector], second));
      }
    }
  }

  HWY_INLINE void take_cross_terms_out(Line& line, int64_t row) const {
    const Line ends = line_of(operands_.panel->ends.data());
    const Line units = line_of(operands_.panel->units.data());
    const auto half = splat<FloatVector>(operands_.rows.half_cross_sums[row]);
    const auto unit = splat<FloatVector>(operands_.rows.units[row]);
    // Adding 0 gives a column of zeros the sign that its plain sum has.
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < panel_vectors; ++vector)
      line[vector] =
          hn::MulAdd(line[vector] - ends[vector] - half, units[vector] * unit, hn::Zero(Floats()));
  }

  const MicrokernelArgs& args_;
  const PairedOperands& operands_;
  int64_t depth_;
  const float* weights_;
  Prefetcher prefetcher_;
  int64_t wait_;
};

void multiply_paired(const MicrokernelArgs& given) {
  TileScope scope;
  const auto& operands = *static_cast<const PairedOperands*>(given.format);
  const auto [safe, refused] = judge(operands, given.left.rows, scope);
  if (safe.empty()) return operands.plain(given);
  MicrokernelArgs args = given;
  // The larger part fetches the next panel.
  if (safe.size() < refused.size()) args.prefetch = {};
  PairedProduct product(args, std::ssize(safe), scope);
  for (int64_t first = 0; first < std::ssize(safe); first += paired_tile_rows)
    product.multiply(safe.subspan(first, piece(first, paired_tile_rows, std::ssize(safe)).count));
  args.prefetch = safe.size() < refused.size() ? given.prefetch : PrefetchRange();
  if (!refused.empty()) multiply_plainly(args, refused, scope);
}

std::optional<PairingKernels> pairing_kernels() {
  return kernel_for<std::optional<PairingKernels>, Op::DotGeneral, DType::F32>(
      [&]() -> std::optional<PairingKernels> {
        // Zen 4 takes two cycles for an FMA of 512 bits on each unit. Zen 5 takes one, and there
        // pairs gain 6% at best, and mostly lose a tenth.
        if (!__builtin_cpu_is("amdfam19h")) return std::nullopt;
        return PairingKernels{size_of, profile_of, pack_rows, multiply_paired};
      });
}

#else

std::optional<PairingKernels> pairing_kernels() {
  return std::nullopt;
}

#endif

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(pairing_kernels, (), ())
