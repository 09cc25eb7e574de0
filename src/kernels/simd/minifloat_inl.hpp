// Floats of 16 bits and fewer, to and from f32. Compiled once per target.
#if defined(TENON_MINIFLOAT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_MINIFLOAT_INL
#undef TENON_MINIFLOAT_INL
#else
#define TENON_MINIFLOAT_INL
#endif

#include <bit>
#include <cstdint>

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

enum class Specials : std::uint8_t {
  /// The top exponent holds infinity and NaN.
  Ieee,
  /// No infinity; the top code of each sign is NaN.
  TopCodeIsNan,
  /// No infinity; the code of negative zero is NaN.
  NegativeZeroIsNan,
  /// Every code is a number.
  None,
};

/// A format with a sign, and with subnormals that are normal in f32.
template <int bits, int mantissa_bits, int bias, Specials specials>
class Minifloat {
 public:
  using Code = std::conditional_t<(bits > 8), std::uint16_t, std::uint8_t>;

  struct Decode {
    template <class Codes>
    static HWY_INLINE auto apply(Codes codes) {
      const auto code = resize_lanes<std::int32_t>(codes);
      using I = std::remove_const_t<decltype(code)>;
      const Like<float, I> floats;
      const hn::DFromV<I> integers;
      const I magnitude = code & splat<I>(sign_bit - 1);
      const I subnormal =
          hn::BitCast(integers, hn::ConvertTo(floats, magnitude) * hn::Set(floats, least));
      I result = hn::ShiftLeft<dropped_bits>(magnitude) + splat<I>(rebias);
      result = hn::IfThenElse(magnitude < splat<I>(1 << mantissa_bits), subnormal, result);
      if constexpr (specials == Specials::Ieee) {
        result =
            hn::IfThenElse(magnitude > splat<I>(greatest), result | splat<I>(infinity), result);
      } else if constexpr (specials == Specials::TopCodeIsNan) {
        result = hn::IfThenElse(magnitude > splat<I>(greatest), splat<I>(quiet_nan), result);
      } else if constexpr (specials == Specials::NegativeZeroIsNan) {
        result = hn::IfThenElse(code == splat<I>(sign_bit), splat<I>(quiet_nan), result);
      }
      return hn::BitCast(floats, result | hn::ShiftLeft<32 - bits>(code & splat<I>(sign_bit)));
    }
  };

  /// Rounds to nearest even. Past the greatest value it gives infinity, or failing that NaN, or
  /// failing that the greatest value.
  struct Encode {
    template <class V>
    static HWY_INLINE auto apply(V value) {
      const Like<std::int32_t, V> integers;
      using I = hn::Vec<decltype(integers)>;
      const I exact = hn::BitCast(integers, hn::Abs(value));
      const I magnitude = hn::Min(exact, splat<I>(infinity));
      const I is_odd = hn::ShiftRight<dropped_bits>(magnitude) & splat<I>(1);
      const I rounded = magnitude + splat<I>((1 << (dropped_bits - 1)) - 1 - rebias) + is_odd;
      // Adding a number whose last place is `least` leaves the subnormal code in the low bits.
      const V aligner = splat<V>(least * 0x1p23F);
      const I subnormal =
          hn::BitCast(integers, hn::Abs(value) + aligner) - hn::BitCast(integers, aligner);
      const auto is_subnormal = magnitude < splat<I>(rebias + (1 << 23));
      I code = hn::IfThenElse(is_subnormal, subnormal, hn::ShiftRight<dropped_bits>(rounded));
      code = hn::Min(code, splat<I>(specials == Specials::None ? greatest : greatest + 1));
      I sign = hn::ShiftRight<32 - bits>(hn::BitCast(integers, value)) & splat<I>(sign_bit);
      if constexpr (specials == Specials::Ieee) {
        const I nan = splat<I>((greatest + 1) | (1 << (mantissa_bits - 1)));
        code = hn::IfThenElse(exact > magnitude, nan, code);
      } else if constexpr (specials == Specials::NegativeZeroIsNan) {
        sign = hn::IfThenZeroElse(code == splat<I>(0), sign);
      } else if constexpr (specials == Specials::None) {
        code = hn::IfThenZeroElse(exact > magnitude, code);
      }
      return resize_lanes<Code>(code | sign);
    }
  };

 private:
  static constexpr int sign_bit = 1 << (bits - 1);
  static constexpr int dropped_bits = 23 - mantissa_bits;
  static constexpr int rebias = (127 - bias) << 23;
  static constexpr int infinity = 0x7f800000;
  static constexpr int quiet_nan = 0x7fc00000;
  /// The least subnormal, and the code of the greatest finite value.
  static constexpr float least = std::bit_cast<float>((128 - bias - mantissa_bits) << 23);
  static constexpr int greatest = sign_bit - 1 -
                                  (specials == Specials::Ieee ? 1 << mantissa_bits : 0) -
                                  (specials == Specials::TopCodeIsNan ? 1 : 0);
};

#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2
using HalfFloat = Minifloat<16, 10, 15, Specials::Ieee>;
#else
struct HalfFloat {
  using Code = std::uint16_t;

  struct Decode {
    template <class Codes>
    static HWY_INLINE auto apply(Codes codes) {
      return hn::PromoteTo(Like<float, Codes>(), hn::BitCast(Like<hwy::float16_t, Codes>(), codes));
    }
  };

  struct Encode {
    template <class V>
    static HWY_INLINE auto apply(V value) {
      return hn::BitCast(Like<Code, V>(), hn::DemoteTo(Like<hwy::float16_t, V>(), value));
    }
  };
};
#endif

/// The upper half of an f32.
struct BrainFloat {
  using Code = std::uint16_t;

  struct Decode {
    template <class Codes>
    static HWY_INLINE auto apply(Codes codes) {
      return hn::BitCast(Like<float, Codes>(),
                         hn::ShiftLeft<16>(resize_lanes<std::uint32_t>(codes)));
    }
  };

  struct Encode {
    template <class V>
    static HWY_INLINE auto apply(V value) {
      const Like<std::uint32_t, V> words;
      using U = hn::Vec<decltype(words)>;
      const U exact = hn::BitCast(words, value);
      const U rounded = exact + splat<U>(0x7fff) + (hn::ShiftRight<16>(exact) & splat<U>(1));
      const auto is_nan = hn::RebindMask(words, hn::IsNaN(value));
      return resize_lanes<Code>(
          hn::ShiftRight<16>(hn::IfThenElse(is_nan, exact | splat<U>(0x400000), rounded)));
    }
  };
};

/// f8e8m0: the exponent field of an f32 alone. Code 0 is 2^-127, and code 255 is NaN.
struct PowerOfTwo {
  using Code = std::uint8_t;

  struct Decode {
    template <class Codes>
    static HWY_INLINE auto apply(Codes codes) {
      const auto code = resize_lanes<std::int32_t>(codes);
      using I = std::remove_const_t<decltype(code)>;
      const auto is_extreme = hn::Or(code == splat<I>(0), code == splat<I>(255));
      const I top_mantissa_bit = hn::IfThenElseZero(is_extreme, splat<I>(0x400000));
      return hn::BitCast(Like<float, I>(), hn::ShiftLeft<23>(code) | top_mantissa_bit);
    }
  };

  /// Rounds to nearest, ties upwards. What is not positive gives NaN.
  struct Encode {
    template <class V>
    static HWY_INLINE auto apply(V value) {
      const Like<std::int32_t, V> integers;
      using I = hn::Vec<decltype(integers)>;
      const I exact = hn::Min(hn::BitCast(integers, value), splat<I>(0x7f800000));
      const I rounded = hn::ShiftRight<23>(exact + splat<I>(0x400000));
      const I code = hn::IfThenZeroElse(exact < splat<I>(0x600000), rounded);
      return resize_lanes<Code>(hn::IfThenElse(exact > splat<I>(0), code, splat<I>(255)));
    }
  };
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
