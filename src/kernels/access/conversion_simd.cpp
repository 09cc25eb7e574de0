// The direct conversions.
#include "kernels/access/conversion.hpp"

#include "kernels/instantiate.hpp"

#include "kernels/simd/lanes_inl.hpp"
#include "kernels/simd/minifloat_inl.hpp"
#include "kernels/simd/small_integer_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Between floats, or a float and an integer. To an integer it truncates and saturates, and NaN
/// must have been cleared.
template <class To, class V>
HWY_INLINE auto convert(V value) {
  using From = hn::TFromV<V>;
  const Like<To, V> to;
  if constexpr (std::is_integral_v<From> && sizeof(From) == 8 && sizeof(To) == 4 && HWY_ARCH_X86 &&
                HWY_TARGET > HWY_AVX3) {
    if (are_small(value)) return hn::DemoteTo(to, small_to_double(value));
  }
  if constexpr (sizeof(From) < 4) {
    return convert<To>(resize_lanes<std::int32_t>(value));
  } else if constexpr (sizeof(To) < 4) {
    return hn::DemoteTo(to, convert<std::int32_t>(value));
  } else if constexpr (sizeof(From) == sizeof(To)) {
    return hn::ConvertTo(to, value);
  } else if constexpr (sizeof(From) < sizeof(To)) {
    return hn::PromoteTo(to, value);
  } else {
    return hn::DemoteTo(to, value);
  }
}

template <class To>
struct Cast {
  template <class V>
  static HWY_INLINE auto apply(V value) {
    using From = hn::TFromV<V>;
    if constexpr (std::is_same_v<To, bool>) {
      return to_bools<V>(hn::Not(value == splat<V>(0)));
    } else if constexpr (is_complex_element<To>) {
      return Complex<V>{.real = value, .imag = splat<V>(0)};
    } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
      return resize_lanes<To>(value);
    } else if constexpr (std::is_integral_v<To>) {
      return convert<To>(hn::IfThenZeroElse(hn::IsNaN(value), value));
    } else {
      return convert<To>(value);
    }
  }

  template <class V>
  static HWY_INLINE auto apply(Complex<V> value) {
    if constexpr (std::is_same_v<To, bool>) {
      return apply(value.real) | apply(value.imag);
    } else {
      return value.real;
    }
  }
};

struct RoundToOdd {
  template <class V>
  static HWY_INLINE auto apply(V value) {
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      // Overflow and subnormals make f32's last place vary, so this rounds and then looks back.
      const Like<std::int32_t, V> words;
      const auto nearest = hn::DemoteTo(Like<float, V>(), value);
      const V back = hn::PromoteTo(hn::DFromV<V>(), nearest);
      const auto went_up = resize_lanes<std::int32_t>(to_bools<V>(hn::Abs(back) > hn::Abs(value)));
      const auto is_inexact = resize_lanes<std::int32_t>(to_bools<V>(hn::Not(back == value)));
      return hn::BitCast(Like<float, V>(), (hn::BitCast(words, nearest) - went_up) | is_inexact);
    } else {
      // Below 2^53 every integer is exact. From there on, the low 11 bits fold into the 12th.
      const V low_bits = splat<V>(0x7ff);
      const V folded = hn::AndNot(low_bits, value | ((value & low_bits) + low_bits));
      const V high_bits = hn::ShiftRight<53>(value);
      auto is_exact = high_bits == splat<V>(0);
      if constexpr (hwy::IsSigned<hn::TFromV<V>>()) {
        is_exact = hn::Or(is_exact, high_bits == splat<V>(-1));
      }
      return hn::ConvertTo(Like<double, V>(), hn::IfThenElse(is_exact, value, folded));
    }
  }
};

constexpr bool is_half(DType dtype) {
  return dtype != widened(dtype);
}

template <DType from, DType to>
constexpr RowKernel cast_kernel() {
  static_assert(capability(Op::Convert, from, to).engine == Engine::Simd);
  constexpr bool has_part_of_same_size = real_dtype(from) == real_dtype(to);
  constexpr bool is_direct =
      is_complex(from) == is_complex(to) || has_part_of_same_size || to == DType::Bool;
  if constexpr (from == to || is_half(from) || is_half(to) || !is_direct) {
    return nullptr;
  } else if constexpr (is_complex(from) && is_complex(to)) {
    return [](const void* const* inputs, void* output, std::size_t count) {
      cast_kernel<real_dtype(from), real_dtype(to)>()(inputs, output, 2 * count);
    };
  } else {
    // Where the bits do not depend on a sign, one kernel serves both.
    constexpr bool wraps = !is_float(from) && is_integer(to);
    constexpr bool narrows = to == DType::Bool || (wraps && itemsize(to) <= itemsize(from));
    using From = ElementOf<narrows ? unsigned_of(from) : from>;
    using To = ElementOf<wraps ? unsigned_of(to) : to>;
    return VectorRow<Cast<To>, To, From>::run;
  }
}

template <class Format>
RowKernel codec(bool decodes) {
  using Code = typename Format::Code;
  if (decodes) return VectorRow<typename Format::Decode, float, Code>::run;
  return VectorRow<typename Format::Encode, Code, float>::run;
}

RowKernel narrow_float_codec(DType narrow, bool decodes) {
  using enum Specials;
  switch (narrow) {
    case DType::F16: return codec<HalfFloat>(decodes);
    case DType::BF16: return codec<BrainFloat>(decodes);
    case DType::F8E4M3FN: return codec<Minifloat<8, 3, 7, TopCodeIsNan>>(decodes);
    case DType::F8E4M3FNUZ: return codec<Minifloat<8, 3, 8, NegativeZeroIsNan>>(decodes);
    case DType::F8E5M2: return codec<Minifloat<8, 2, 15, Ieee>>(decodes);
    case DType::F8E5M2FNUZ: return codec<Minifloat<8, 2, 16, NegativeZeroIsNan>>(decodes);
    case DType::F8E8M0: return codec<PowerOfTwo>(decodes);
    case DType::F4E2M1: return codec<Minifloat<4, 1, 1, None>>(decodes);
    case DType::F6E2M3: return codec<Minifloat<6, 3, 1, None>>(decodes);
    case DType::F6E3M2: return codec<Minifloat<6, 2, 3, None>>(decodes);
    default: return nullptr;
  }
}

template <std::size_t... pair>
constexpr auto cast_kernels(std::index_sequence<pair...> /*pairs*/) {
  return std::array{cast_kernel<static_cast<DType>(pair / arithmetic_count),
                                static_cast<DType>(pair % arithmetic_count)>()...};
}

RowKernel direct_conversion(DType from, DType to) {
  static constexpr auto casts =
      cast_kernels(std::make_index_sequence<arithmetic_count * arithmetic_count>());
  if (from == DType::F32 || to == DType::F32) {
    const bool decodes = to == DType::F32;
    if (const RowKernel kernel = narrow_float_codec(decodes ? from : to, decodes)) return kernel;
  }
  if (std::max(from, to) > DType::C128) return nullptr;
  return casts[(static_cast<std::size_t>(from) * arithmetic_count) + static_cast<std::size_t>(to)];
}

RowKernel round_to_odd(DType from) {
  if (from == DType::I64) return VectorRow<RoundToOdd, double, std::int64_t>::run;
  if (from == DType::U64) return VectorRow<RoundToOdd, double, std::uint64_t>::run;
  return VectorRow<RoundToOdd, float, double>::run;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(direct_conversion, (DType from, DType to), (from, to))
TENON_EXPORT(round_to_odd, (DType from), (from))
