// The microkernel and the quantizer of scaled int8, for any instruction that multiplies. Compiled
// once per target.
#if defined(TENON_SCALED_INT8_RULE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SCALED_INT8_RULE_INL
#undef TENON_SCALED_INT8_RULE_INL
#else
#define TENON_SCALED_INT8_RULE_INL
#endif

#include "kernels/gemm/microkernels/int8_rule_inl.hpp"
#include "kernels/gemm/microkernels/plain_rule_inl.hpp"
#include "kernels/gemm/scaled_int8.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Its tiles take one segment, and add it to totals of f32 that stay in the first cache.
template <class Dot>
struct ScaledInt8Rule : Int8Rule<Dot> {
  using Base = Int8Rule<Dot>;
  using Left = typename Base::Left;
  using Reals = hn::ScalableTag<float>;
  using Real = hn::Vec<Reals>;
  static constexpr int64_t lanes = Base::lanes;
  static constexpr int64_t nr = panel_vectors * lanes;

  /// The format of a tile.
  struct Pass {
    const MicrokernelArgs& whole;
    /// Of the whole, where the rows of the pass begin.
    int64_t first_row;
    const float* scales;
    const float* code_sums;
    float* totals;
    bool is_first;
    bool is_last;
  };

  static ScaledInt8Kernels kernels(std::string_view name) {
    return {{.name = name,
             .left = dtype_of<Left>,
             .right = DType::I8,
             .sum = DType::F32,
             .nr = nr,
             .lanes = lanes,
             .kr = Base::kr,
             .kc = 1536,
             .kc_granule = ScaledInt8Kernels::granule,
             .cost = 1.25 / Base::kr,
             .fuses = GemmConfig::Fuses::Epilogue,
             .microkernel = multiply},
            quantize_rows};
  }

  template <int64_t rows, int64_t vectors>
  static HWY_INLINE void begin(const MicrokernelArgs& args, int64_t first) {
    const Pass& pass = *static_cast<const Pass*>(args.format);
    if (pass.is_last) PlainRule<float>::begin<rows, vectors>(pass.whole, pass.first_row + first);
  }

  template <std::size_t rows, std::size_t vectors>
  static HWY_INLINE void finish(TileSums<typename Base::Sum, rows, vectors>& sums,
                                const MicrokernelArgs& args, int64_t first) {
    const Pass pass = *static_cast<const Pass*>(args.format);
    const std::byte* const* pointers = args.left.pointers + first;
    const std::ptrdiff_t code_bytes = args.left.segment_depth * sizeof(std::int32_t);
    float* totals = pass.totals + (first * nr);
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      const auto* own = reinterpret_cast<const SegmentScale*>(pointers[row] + code_bytes);
      const Real scale = hn::Set(Reals(), own->scale);
      const Real zero_point = hn::Set(Reals(), own->zero_point);
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        const int64_t column = vector * lanes;
        const Real exact = hn::NegMulAdd(zero_point, hn::LoadU(Reals(), pass.code_sums + column),
                                         hn::ConvertTo(Reals(), sums[row][vector]));
        float* total = totals + (row * nr) + column;
        const float* earlier = pass.is_first ? zeros.data() : total;
        hn::Store(hn::MulAdd(exact * hn::LoadU(Reals(), pass.scales + column), scale,
                             hn::LoadU(Reals(), earlier)),
                  Reals(), total);
      }
    }
    if (pass.is_last) write<vectors>(pass.whole, totals, {pass.first_row + first, rows});
  }

 private:
  static constexpr int64_t most_rows = 8 * GemmConfig::mr;
  static constexpr std::array<float, lanes> zeros{};

  /// Takes totals through the epilogue. Out of line, it spares every tile that code.
  template <std::size_t vectors>
  static HWY_NOINLINE void write(const MicrokernelArgs& args, const float* totals, Range rows) {
    for (int64_t row = rows.first; row < rows.end(); ++row, totals += nr) {
      TileSums<Real, 1, vectors> sums{};
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector)
        sums[0][vector] = hn::Load(Reals(), totals + (vector * lanes));
      PlainRule<float>::finish(sums, args, row);
    }
  }

  static void multiply(const MicrokernelArgs& whole) {
    const LeftRows& left = whole.left;
    if (left.segments == 0) return plain_gemm_config(Op::DotGeneral, DType::F32).microkernel(whole);
    const auto& [scales, code_sums] = *static_cast<const PanelScales*>(whole.format);
    const int64_t steps = left.segment_depth / Base::kr;
    const int64_t height = even_block(left.rows, most_rows, GemmConfig::mr);
    HWY_ALIGN std::array<float, most_rows * nr> totals;
    MicrokernelArgs args = whole;
    args.prefetch.bytes /= divide_up(left.rows, height) * left.segments;
    for (int64_t first = 0; first < left.rows; first += height) {
      for (int64_t segment = 0; segment < left.segments; ++segment) {
        const Pass pass{whole,
                        first,
                        scales.row_as<const float>(segment),
                        code_sums.row_as<const float>(segment),
                        totals.data(),
                        segment == 0,
                        segment + 1 == left.segments};
        args.left = {left.pointers + (segment * left.rows) + first,
                     std::min(height, left.rows - first), 1, steps};
        args.panel = whole.panel.from(segment * steps, 0);
        args.format = &pass;
        multiply_panel<ScaledInt8Rule>(args);
        args.prefetch.data += args.prefetch.bytes;
      }
    }
  }

  /// The 256 codes span the values and 0, which stays exact. One-sided activations gain a bit.
  static HWY_INLINE void quantize_segment(const float* values, int64_t count, Left* codes,
                                          int64_t segment) {
    const Reals d;
    const auto for_each = [&](int64_t end, const auto& visit) HWY_ATTR {
      int64_t at = 0;
      for (; at + lanes <= count; at += lanes) visit(hn::LoadU(d, values + at), at);
      for (; at < end; at += lanes)
        visit(at < count ? load_part(d, values + at, count - at) : hn::Zero(d), at);
    };
    Real low = hn::Zero(d);
    Real high = hn::Zero(d);
    auto nan_unless_finite = hn::Zero(d);
    for_each(count, [&](Real value, int64_t) HWY_ATTR {
      low = hn::Min(low, value);
      high = hn::Max(high, value);
      nan_unless_finite = nan_unless_finite | (value * hn::Zero(d));
    });
    const Real step = hn::Set(d, 1.0F / 255);
    low = hn::MinOfLanes(d, low);
    const Real scale = hn::MulSub(hn::MaxOfLanes(d, high), step, low * step);
    const Real inverse =
        hn::Set(d, 1) / hn::Max(scale, hn::Set(d, std::numeric_limits<float>::min()));
    const Real lowest_code = hn::Set(d, std::is_same_v<Left, std::int8_t> ? -128 : 0);
    const Real zero_point = lowest_code - hn::Round(low * inverse);
    const hn::Rebind<Left, Reals> narrow;
    for_each(segment, [&](Real value, int64_t at) HWY_ATTR {
      const auto code = hn::NearestInt(hn::MulAdd(value, inverse, zero_point));
      hn::StoreU(hn::DemoteTo(narrow, code), narrow, codes + at);
    });
    const bool is_finite = hn::AllFalse(d, hn::IsNaN(nan_unless_finite));
    const SegmentScale own{is_finite ? hn::GetLane(scale) : std::numeric_limits<float>::quiet_NaN(),
                           hn::GetLane(zero_point)};
    std::memcpy(codes + segment, &own, sizeof own);
  }

  /// The columns of `out` are segments.
  static void quantize_rows(const PackArgs& given, int64_t segment) {
    const PackArgs args = given;
    for (int64_t row = 0; row < args.rows; ++row) {
      const auto* values = args.source.row_as<const float>(row);
      std::byte* out = args.out.row(row);
      for (int64_t at = 0; at < args.columns; at += segment, out += args.out.column_pitch) {
        quantize_segment(values + at, std::min(segment, args.columns - at),
                         reinterpret_cast<Left*>(out), segment);
      }
    }
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
