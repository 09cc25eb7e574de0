// The dot kernels.
#include "kernels/gemm/gemv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/dot_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

// A rule has the `Element` of the operands, of which it takes `width` at a time; `load`, which may
// be told to stop short; `add`, on a `Total` that starts as `zero()`; and `finish`.

template <class T>
struct SumOfLanes {
  using D = hn::ScalableTag<T>;
  using Total = hn::Vec<D>;
  static constexpr int64_t parts = 1;

  static HWY_INLINE Total zero() { return hn::Zero(D()); }
  static HWY_INLINE Total add(Total sum, Total left, Total right) {
    return hn::MulAdd(left, right, sum);
  }
  static HWY_INLINE void finish(const std::array<Total, 4>& sums, std::byte* results, int64_t row) {
    const Total all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    reinterpret_cast<T*>(results)[row] = hn::GetLane(fold_lanes<Sum>(all));
  }
};

template <class Source>
struct RealRule : SumOfLanes<hn::TFromD<typename Source::D>> {
  using Element = typename Source::Element;
  static constexpr int64_t width = hn::MaxLanes(typename Source::D());

  static HWY_INLINE auto load(const Element* first, auto... count) {
    return Source::load(first, count...);
  }
  static HWY_INLINE auto broadcast(const Element* element) {
    return hn::BroadcastLane<0>(Source::load(element, 1));
  }
  /// The lanes of a total, each as a sum of its own.
  template <class V>
  static HWY_INLINE V lanes_of(V total) {
    return total;
  }
};

template <class Byte>
struct ByteRule : SumOfLanes<std::int32_t> {
  using Element = Byte;
  using Words = hn::ScalableTag<std::int16_t>;
  using Narrow = hn::Rebind<Byte, Words>;
  static constexpr int64_t width = hn::MaxLanes(Words());

  static HWY_INLINE auto load(const Byte* first) {
    return hn::PromoteTo(Words(), hn::LoadU(Narrow(), first));
  }
  static HWY_INLINE auto load(const Byte* first, int64_t count) {
    return hn::PromoteTo(Words(), load_part(Narrow(), first, count));
  }
  static HWY_INLINE Total add(Total sum, hn::Vec<Words> left, hn::Vec<Words> right) {
    return sum + hn::WidenMulPairwiseAdd(D(), left, right);
  }
};

/// Sums the products of like parts and of unlike parts apart, and combines them at the end.
template <class T>
struct ComplexRule : RealRule<Lanes<T>> {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Total = Complex<V>;
  static constexpr int64_t parts = 2;

  static HWY_INLINE Total zero() { return {hn::Zero(D()), hn::Zero(D())}; }
  static HWY_INLINE Total add(Total sum, V left, V right) {
    return {hn::MulAdd(left, right, sum.real),
            hn::MulAdd(left, hn::Reverse2(D(), right), sum.imag)};
  }
  static HWY_INLINE void finish(const std::array<Total, 4>& sums, std::byte* results, int64_t row) {
    const V like = (sums[0].real + sums[1].real) + (sums[2].real + sums[3].real);
    const V unlike = (sums[0].imag + sums[1].imag) + (sums[2].imag + sums[3].imag);
    store(fold_lanes<Sum, 2>(lanes_of({like, unlike})), reinterpret_cast<T*>(results) + (2 * row));
  }
  static HWY_INLINE V broadcast(const T* element) {
    return hn::OddEven(hn::Set(D(), element[1]), hn::Set(D(), element[0]));
  }
  static HWY_INLINE V lanes_of(Total total) {
    const auto [like, unlike] = total;
    return hn::OddEven(unlike + hn::Reverse2(D(), unlike), like - hn::Reverse2(D(), like));
  }
};

template <class Rule>
void dots(const ConstBlock& lefts, const ConstBlock& rights, int64_t rows, int64_t columns,
          std::byte* results) {
  constexpr int64_t width = Rule::width;
  const int64_t count = columns * Rule::parts;
  for (int64_t row = 0; row < rows; ++row) {
    const auto* left = lefts.row_as<const typename Rule::Element>(row);
    const auto* right = rights.row_as<const typename Rule::Element>(row);
    std::array sums{Rule::zero(), Rule::zero(), Rule::zero(), Rule::zero()};
    const auto add = [&](int64_t chain, int64_t at, auto... rest) HWY_ATTR {
      sums[chain] =
          Rule::add(sums[chain], Rule::load(left + at, rest...), Rule::load(right + at, rest...));
    };
    int64_t at = 0;
    for (; at + (4 * width) <= count; at += 4 * width) {
      add(0, at);
      add(1, at + width);
      add(2, at + (2 * width));
      add(3, at + (3 * width));
    }
    for (; at + width <= count; at += width) add(0, at);
    if (at < count) add(1, at, count - at);
    Rule::finish(sums, results, row);
  }
}

/// Adds a few rows in one sweep. Memory serves about eight such streams at its best rate.
template <class Rule, int64_t rows>
HWY_INLINE void add_rows(const typename Rule::Element* factors, const ConstBlock& right,
                         int64_t count, hn::TFromD<typename Rule::D>* sums) {
  const typename Rule::D d;
  std::array<hn::Vec<decltype(d)>, rows> factors_of_rows;
  for (int64_t row = 0; row < rows; ++row)
    factors_of_rows[row] = Rule::broadcast(factors + (row * Rule::parts));
  const auto total_at = [&](int64_t at, auto... rest) HWY_ATTR {
    auto total = Rule::zero();
    HWY_UNROLL(8)
    for (int64_t row = 0; row < rows; ++row) {
      total = Rule::add(total,
                        Rule::load(right.row_as<const typename Rule::Element>(row) + at, rest...),
                        factors_of_rows[row]);
    }
    return Rule::lanes_of(total);
  };
  int64_t at = 0;
  for (; at + Rule::width <= count; at += Rule::width)
    hn::StoreU(hn::LoadU(d, sums + at) + total_at(at), d, sums + at);
  if (at < count)
    store_part(load_part(d, sums + at, count - at) + total_at(at, count - at), d, sums + at,
               count - at);
}

template <class Rule>
void column_dots(const std::byte* factors, const ConstBlock& right, int64_t rows, int64_t columns,
                 std::byte* results) {
  constexpr int64_t group = 8 / Rule::parts;
  const auto* first = reinterpret_cast<const typename Rule::Element*>(factors);
  auto* sums = reinterpret_cast<hn::TFromD<typename Rule::D>*>(results);
  const int64_t count = columns * Rule::parts;
  std::fill_n(sums, count, 0);
  int64_t row = 0;
  for (; row + group <= rows; row += group)
    add_rows<Rule, group>(first + (row * Rule::parts), right.from(row, 0), count, sums);
  for (; row < rows; ++row)
    add_rows<Rule, 1>(first + (row * Rule::parts), right.from(row, 0), count, sums);
}

ColumnDotKernel column_dot_kernel(DType operand) {
  switch (operand) {
    case DType::I32:
    case DType::U32: return column_dots<RealRule<Lanes<std::uint32_t>>>;
    case DType::F16: return column_dots<RealRule<HalfLanes<DType::F16>>>;
    case DType::BF16: return column_dots<RealRule<HalfLanes<DType::BF16>>>;
    case DType::F32: return column_dots<RealRule<Lanes<float>>>;
    case DType::F64: return column_dots<RealRule<Lanes<double>>>;
    case DType::C64: return column_dots<ComplexRule<float>>;
    case DType::C128: return column_dots<ComplexRule<double>>;
    default: return nullptr;
  }
}

DotKernel dot_kernel(DType operand) {
  switch (operand) {
    case DType::I8: return dots<ByteRule<std::int8_t>>;
    case DType::U8: return dots<ByteRule<std::uint8_t>>;
    case DType::U32: return dots<RealRule<Lanes<std::uint32_t>>>;
    case DType::U64: return dots<RealRule<Lanes<std::uint64_t>>>;
    case DType::F16: return dots<RealRule<HalfLanes<DType::F16>>>;
    case DType::BF16: return dots<RealRule<HalfLanes<DType::BF16>>>;
    case DType::F32: return dots<RealRule<Lanes<float>>>;
    case DType::F64: return dots<RealRule<Lanes<double>>>;
    case DType::C64: return dots<ComplexRule<float>>;
    case DType::C128: return dots<ComplexRule<double>>;
    default: return nullptr;
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(column_dot_kernel, (DType operand), (operand))
TENON_EXPORT(dot_kernel, (DType operand), (operand))
