#include "kernels/gemm/byte_finish.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/int8_epilogue_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/rectify_inl.hpp"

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
  static HWY_INLINE Sum of(Sum sum, const ByteFinish& finish, const Place& place, int64_t row) {
    if (finish.residual.data == nullptr) return sum;
    return sum + place.template load<std::int32_t>(finish.residual, row);
  }
};

/// It rounds after each step, as separate operations would.
struct RealResult {
  template <class Place>
  static HWY_INLINE Real of(Sum sum, const ByteFinish& finish, const Place& place, int64_t row) {
    Real real = hn::ConvertTo(Reals(), sum) * hn::LoadU(Reals(), finish.scales + place.first);
    if (finish.shifts != nullptr) real += hn::LoadU(Reals(), finish.shifts + place.first);
    if (finish.residual.data != nullptr) real += place.template load<float>(finish.residual, row);
    rectify<Real>(finish.rectifier, [&](const auto& change) HWY_ATTR { change(real); });
    return real;
  }
};

template <bool quantizes_twice>
struct ByteResult {
  template <class Place>
  static HWY_INLINE auto of(Sum sum, const ByteFinish& finish, const Place& place, int64_t row) {
    const RequantizationParams& steps = *finish.steps;
    const Real real = hn::ConvertTo(Reals(), sum);
    const Real scale = hn::LoadU(Reals(), finish.scales + place.first);
    const Real round = splat<Real>(rounder);
    Real rounded =
        finish.shifts == nullptr
            ? hn::MulAdd(real, scale, round)
            : hn::MulAdd(real, scale, hn::LoadU(Reals(), finish.shifts + place.first)) + round;
    rounded = within(rounded, steps.first);
    if constexpr (quantizes_twice) {
      Real rest = splat<Real>(steps.shift);
      if (finish.residual.data != nullptr) {
        const auto bytes = place.template load<std::uint8_t>(finish.residual, row);
        const Sum term = hn::PromoteTo(Ints(), bytes ^ splat<decltype(bytes)>(steps.residual_flip));
        rest = hn::MulAdd(hn::ConvertTo(Reals(), term), splat<Real>(steps.residual_ratio), rest);
      }
      rounded = hn::MulAdd(rounded - round, splat<Real>(steps.first_ratio), rest) + round;
      rounded = within(rounded, steps.second);
    }
    return resize_lanes<std::uint8_t>(hn::BitCast(Ints(), rounded) + splat<Sum>(steps.zero_point));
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
void finish_sums(const ByteFinish& given, const Block& given_sums, const Range& given_rows,
                 int64_t columns) {
  for (const OuterTerm& term : given.terms) {
    if (term.rows != nullptr) subtract(term, given_sums, given_rows, columns);
  }
  // No store can change these copies, so what they hold stays in registers.
  const RequantizationParams steps = *given.steps;
  ByteFinish finish = given;
  finish.steps = &steps;
  const Block sums = given_sums;
  const Range rows = given_rows;
  const auto finish_vector = [&](const auto& place) HWY_ATTR {
    const Sum offset = hn::LoadU(Ints(), finish.offsets + place.first);
    for (int64_t row = 0; row < rows.count; ++row) {
      const Sum sum = hn::LoadU(Ints(), sums.row_as<std::int32_t>(row) + place.first) + offset;
      place.store(Result::of(sum, finish, place, rows.first + row), finish.out, rows.first + row);
    }
  };
  int64_t column = 0;
  for (; column + lanes <= columns; column += lanes) finish_vector(Columns<true>{column, lanes});
  if (column < columns) finish_vector(Columns<false>{column, columns - column});
}

ByteFinish::Kernel find_kernel(DType output, bool quantizes_twice) {
  if (output == DType::I32) return finish_sums<IntegerResult>;
  if (output == DType::F32) return finish_sums<RealResult>;
  return quantizes_twice ? finish_sums<ByteResult<true>> : finish_sums<ByteResult<false>>;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

ByteFinish::Kernel byte_finish_kernel(DType output, bool quantizes_twice) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(output, quantizes_twice);
}

}  // namespace tenon::kernels
#endif
