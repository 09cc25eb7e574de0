#include <limits>

#include "kernels/quantize/rows.hpp"

#include "kernels/gemm/clamp_inl.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/minifloat_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Stores `map(value, scale, zero)` for each element of the row.
template <class T, class Out, class Map>
HWY_INLINE void map_row(const ScaledRow& row, const T* values, Out* results, const Map& map) {
  const hn::ScalableTag<T> d;
  const hn::Rebind<Out, decltype(d)> out;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto* scales = reinterpret_cast<const T*>(row.scales);
  const auto* zeros = reinterpret_cast<const T*>(row.zeros);
  const auto run = [&](int64_t index, int64_t end, const auto& parameter) HWY_ATTR {
    for (; index + lanes <= end; index += lanes) {
      const auto load = [&](const T* all) HWY_ATTR { return hn::LoadU(d, all + index); };
      hn::StoreU(map(load(values), parameter(scales, load), parameter(zeros, load)), out,
                 results + index);
    }
    if (index == end) return;
    const auto load = [&](const T* all)
                          HWY_ATTR { return load_first(d, all + index, end - index); };
    store_first(map(load(values), parameter(scales, load), parameter(zeros, load)), out,
                results + index, end - index);
  };
  const int64_t count = row.count;
  const int64_t block = row.block;
  if (block == 1) {
    run(0, count, [](const T* all, const auto& load) HWY_ATTR { return load(all); });
    return;
  }
  for (int64_t first = -row.skipped; first < count; first += block, ++scales, ++zeros) {
    run(std::max<int64_t>(first, 0), std::min(first + block, count),
        [&](const T* own, const auto& /*load*/) HWY_ATTR { return hn::Set(d, *own); });
  }
}

template <class T>
void dequantize(const ScaledRow& row, std::byte* values) {
  using V = hn::Vec<hn::ScalableTag<T>>;
  T* elements = reinterpret_cast<T*>(values);
  map_row(row, elements, elements,
          [](V code, V scale, V zero) HWY_ATTR { return (code - zero) * scale; });
}

/// `Half` is the format to which the operands and the result are rounded, or void.
template <class Half, class V>
HWY_INLINE V quotient(V value, V scale) {
  if constexpr (std::is_void_v<Half>) {
    return value / scale;
  } else {
    const auto rounded = [](V x) HWY_ATTR { return Half::Decode::apply(Half::Encode::apply(x)); };
    return rounded(rounded(value) / rounded(scale));
  }
}

template <class T, class Out, class Half = void>
void quantize(const ScaledRow& row, const Rounding& rounding, const std::byte* values,
              std::byte* codes) {
  using V = hn::Vec<hn::ScalableTag<T>>;
  const V low = splat<V>(rounding.range.low);
  const V high = splat<V>(rounding.range.high);
  const bool is_integer = std::is_integral_v<Out> || rounding.is_integer;
  const auto map = [&](V value, V scale, V zero) HWY_ATTR {
    const V steps = quotient<Half>(value, scale);
    const V code = clamped((is_integer ? hn::Round(steps) : steps) + zero, low, high);
    if constexpr (std::is_integral_v<Out>) {
      const V number = hn::IfThenZeroElse(hn::IsNaN(code), code);
      return resize_lanes<Out>(hn::ConvertInRangeTo(Like<std::int32_t, V>(), number));
    } else {
      return code;
    }
  };
  map_row(row, reinterpret_cast<const T*>(values), reinterpret_cast<Out*>(codes), map);
}

QuantizationRows quantization_rows(DType precision) {
  return kernel_for<QuantizationRows, Op::Quantize, DType::I8>([&]() -> QuantizationRows {
    switch (precision) {
      case DType::F64: return {dequantize<double>, quantize<double, double>, nullptr};
      case DType::F16: return {dequantize<float>, quantize<float, float, HalfFloat>, nullptr};
      case DType::BF16: return {dequantize<float>, quantize<float, float, BrainFloat>, nullptr};
      default: return {dequantize<float>, quantize<float, float>, quantize<float, std::uint8_t>};
    }
  });
}

ValueRange range_with_zero(const float* values, int64_t count) {
  const hn::ScalableTag<float> d;
  using V = hn::Vec<decltype(d)>;
  constexpr int64_t lanes = hn::MaxLanes(d);
  V low = hn::Zero(d);
  V high = low;
  auto has_nan = hn::MaskFalse(d);
  const auto take = [&](V first, V second) HWY_ATTR {
    low = hn::Min(low, hn::Min(first, second));
    high = hn::Max(high, hn::Max(first, second));
    has_nan = hn::Or(has_nan, hn::IsEitherNaN(first, second));
  };
  int64_t index = 0;
  for (; index + (2 * lanes) <= count; index += 2 * lanes)
    take(hn::LoadU(d, values + index), hn::LoadU(d, values + index + lanes));
  for (; index < count; index += lanes)
    take(load_first(d, values + index, count - index), hn::Zero(d));
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  if (!hn::AllFalse(d, has_nan)) return {nan, nan};
  return {hn::ReduceMin(d, low), hn::ReduceMax(d, high)};
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(quantization_rows, (DType precision), (precision))
TENON_EXPORT(range_with_zero, (const float* values, int64_t count), (values, count))
