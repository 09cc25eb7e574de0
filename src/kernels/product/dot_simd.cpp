// The dot kernels.
#include "kernels/product/dot.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product/dot_simd.cpp"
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
    const V both = hn::OddEven(unlike + hn::Reverse2(D(), unlike), like - hn::Reverse2(D(), like));
    store(fold_lanes<Sum, 2>(both), reinterpret_cast<T*>(results) + (2 * row));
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
      HWY_UNROLL(4)
      for (int64_t chain = 0; chain < 4; ++chain) add(chain, at + (chain * width));
    }
    for (; at + width <= count; at += width) add(0, at);
    if (at < count) add(1, at, count - at);
    Rule::finish(sums, results, row);
  }
}

DotKernel find_dot(DType operand) {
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

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_dot);

DotKernel dot_kernel(DType operand) {
  return HWY_DYNAMIC_DISPATCH(find_dot)(operand);
}

}  // namespace tenon::kernels
#endif
