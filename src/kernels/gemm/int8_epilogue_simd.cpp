// Stores the sums of an int8 product, as they are, scaled or requantized.
#include "kernels/gemm/microkernel.hpp"

#include "kernels/gemm/clamp_inl.hpp"
#include "kernels/instantiate.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Ints = hn::ScalableTag<std::int32_t>;
using Reals = hn::ScalableTag<float>;
using Sum = hn::Vec<Ints>;
using Real = hn::Vec<Reals>;

constexpr int64_t lanes = hn::MaxLanes(Ints());
/// Adding this to a small float rounds it to an integer, which is then its lowest bits.
constexpr float rounder = 0x1.8p23F;

/// The columns of one vector.
template <bool is_whole>
struct Columns {
  int64_t first;
  int64_t count;

  template <class T>
  HWY_INLINE auto load(const ConstBlock& block, int64_t row) const {
    const hn::Rebind<T, Ints> tag;
    const T* from = block.row_as<const T>(row) + first;
    return is_whole ? hn::LoadU(tag, from) : load_part(tag, from, count);
  }

  template <class V>
  HWY_INLINE void store(V value, const Block& block, int64_t row) const {
    const hn::DFromV<V> tag;
    auto* to = block.row_as<hn::TFromV<V>>(row) + first;
    is_whole ? hn::StoreU(value, tag, to) : store_part(value, tag, to, count);
  }
};

struct IntegerResult {
  template <class Place>
  static HWY_INLINE Sum of(Sum sum, const TileEpilogue& epilogue, const Place& place, int64_t row) {
    if (epilogue.residual.data == nullptr) return sum;
    return sum + place.template load<std::int32_t>(epilogue.residual, row);
  }
};

/// It rounds after each step, as separate operations would.
struct RealResult {
  template <class Place>
  static HWY_INLINE Real of(Sum sum, const TileEpilogue& epilogue, const Place& place,
                            int64_t row) {
    Real real = hn::ConvertTo(Reals(), sum) * hn::LoadU(Reals(), epilogue.scales + place.first);
    if (epilogue.shifts != nullptr) real += hn::LoadU(Reals(), epilogue.shifts + place.first);
    if (epilogue.residual.data != nullptr)
      real += place.template load<float>(epilogue.residual, row);
    clamp_each<Real>(epilogue.clamp, [&](const auto& change) HWY_ATTR { change(real); });
    return real;
  }
};

template <bool quantizes_twice>
struct ByteResult {
  template <class Place>
  static HWY_INLINE auto of(Sum sum, const TileEpilogue& epilogue, const Place& place,
                            int64_t row) {
    const RequantizationParams& params = *epilogue.requantization;
    const Real real = hn::ConvertTo(Reals(), sum);
    const Real scale = hn::LoadU(Reals(), epilogue.scales + place.first);
    const Real round = splat<Real>(rounder);
    Real rounded =
        epilogue.shifts == nullptr
            ? hn::MulAdd(real, scale, round)
            : hn::MulAdd(real, scale, hn::LoadU(Reals(), epilogue.shifts + place.first)) + round;
    rounded = within(rounded, params.first);
    if constexpr (quantizes_twice) {
      Real rest = splat<Real>(params.shift);
      if (epilogue.residual.data != nullptr) {
        const auto bytes = place.template load<std::uint8_t>(epilogue.residual, row);
        const Sum term =
            hn::PromoteTo(Ints(), bytes ^ splat<decltype(bytes)>(params.residual_flip));
        rest = hn::MulAdd(hn::ConvertTo(Reals(), term), splat<Real>(params.residual_ratio), rest);
      }
      rounded = hn::MulAdd(rounded - round, splat<Real>(params.first_ratio), rest) + round;
      rounded = within(rounded, params.second);
    }
    return resize_lanes<std::uint8_t>(hn::BitCast(Ints(), rounded) + splat<Sum>(params.zero_point));
  }

  static HWY_INLINE Real within(Real rounded, const ClampBounds& bounds) {
    return hn::Min(hn::Max(rounded, splat<Real>(rounder + bounds.low)),
                   splat<Real>(rounder + bounds.high));
  }
};

HWY_NOINLINE void subtract(const OuterTerm& term, const Block& sums, const Range& rows,
                           int64_t columns) {
  for (int64_t row = 0; row < rows.count; ++row) {
    const Sum factor = hn::Set(Ints(), term.rows[rows.first + row]);
    auto* line = sums.row_as<std::int32_t>(row);
    for (int64_t at = 0; at < columns; at += lanes) {
      const Sum product = factor * hn::LoadU(Ints(), term.columns + at);
      hn::StoreU(hn::LoadU(Ints(), line + at) - product, Ints(), line + at);
    }
  }
}

template <class Result>
void store_sums(const TileEpilogue& given, const Block& given_sums, const Range& given_rows,
                int64_t columns) {
  for (const OuterTerm& term : given.terms) {
    if (term.rows != nullptr) subtract(term, given_sums, given_rows, columns);
  }
  // No store can change these copies, so what they hold stays in registers.
  const RequantizationParams params = *given.requantization;
  TileEpilogue epilogue = given;
  epilogue.requantization = &params;
  const Block sums = given_sums;
  const Range rows = given_rows;
  const auto store_vector = [&](const auto& place) HWY_ATTR {
    const Sum offset = hn::LoadU(Ints(), epilogue.offsets + place.first);
    for (int64_t row = 0; row < rows.count; ++row) {
      const Sum sum = hn::LoadU(Ints(), sums.row_as<std::int32_t>(row) + place.first) + offset;
      place.store(Result::of(sum, epilogue, place, rows.first + row), epilogue.out,
                  rows.first + row);
    }
  };
  int64_t column = 0;
  for (; column + lanes <= columns; column += lanes) store_vector(Columns<true>{column, lanes});
  if (column < columns) store_vector(Columns<false>{column, columns - column});
}

TileEpilogue::Store int8_store(DType output, bool quantizes_twice) {
  return kernel_for<TileEpilogue::Store, Op::DotGeneral, DType::I8>([&]() -> TileEpilogue::Store {
    if (output == DType::I32) return store_sums<IntegerResult>;
    if (output == DType::F32) return store_sums<RealResult>;
    return quantizes_twice ? store_sums<ByteResult<true>> : store_sums<ByteResult<false>>;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(int8_store, (DType output, bool quantizes_twice), (output, quantizes_twice))
