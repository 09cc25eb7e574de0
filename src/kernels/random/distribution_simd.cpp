// Every target must give the same bits, so nothing here may fuse or approximate: only the correctly
// rounded +, -, *, / and square root are used.
#include <numbers>

#include "kernels/instantiate.hpp"
#include "kernels/random/draw.hpp"

#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

__extension__ using Product = unsigned __int128;

/// The coefficients of a power series in x^2.
template <std::size_t count, class Coefficient>
constexpr std::array<double, count> series(Coefficient coefficient) {
  std::array<double, count> terms{};
  for (std::size_t index = 0; index < count; ++index) terms[index] = coefficient(index);
  return terms;
}

/// Of x^power in the series of the sine or the cosine.
constexpr double wave_coefficient(std::size_t power) {
  double factorial = 1;
  for (std::size_t factor = 2; factor <= power; ++factor) factorial *= static_cast<double>(factor);
  return (power % 4 < 2 ? 1 : -1) / factorial;
}

template <class T>
struct Floats {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Word = hwy::MakeUnsigned<T>;
  using Words = hn::RebindToUnsigned<D>;
  using Bits = hn::Vec<Words>;
  static constexpr int word_bits = 8 * sizeof(T);
  static constexpr int digits = std::numeric_limits<T>::digits;

  // Enough terms that the rest of each series is below the rounding error.
  static constexpr std::size_t terms = sizeof(T) == 4 ? 5 : 10;
  static constexpr auto sine_series =
      series<terms>([](std::size_t index) { return wave_coefficient((2 * index) + 1); });
  static constexpr auto cosine_series =
      series<terms>([](std::size_t index) { return wave_coefficient(2 * index); });
  static constexpr auto logarithm_series =
      series<terms>([](std::size_t index) { return 2 / static_cast<double>((2 * index) + 1); });

  static HWY_INLINE V sum_series(const std::array<double, terms>& coefficients, V x) {
    const V square = x * x;
    V sum = splat<V>(coefficients.back());
    HWY_UNROLL(10)
    for (std::size_t index = terms - 1; index > 0; --index) {
      sum = (sum * square) + splat<V>(coefficients[index - 1]);
    }
    return sum;
  }

  /// The top `count` bits, as a number below 1.
  template <int count = digits>
  static HWY_INLINE V fraction(Bits bits) {
    const auto top = hn::BitCast(hn::RebindToSigned<D>(), hn::ShiftRight<word_bits - count>(bits));
    return hn::ConvertTo(D(), top) * splat<V>(1.0 / (Word{1} << count));
  }

  /// For a positive, normal `x`. With m within a factor of sqrt 2 of 1, log m is
  /// 2 atanh((m - 1) / (m + 1)).
  static HWY_INLINE V logarithm(V x) {
    const hn::RebindToSigned<D> integers;
    const auto bits = hn::BitCast(integers, x);
    const auto lowest = hn::BitCast(integers, splat<V>(std::numbers::sqrt2 / 2));
    const auto exponent = hn::ShiftRight<digits - 1>(bits - lowest);
    const V mantissa = hn::BitCast(D(), bits - hn::ShiftLeft<digits - 1>(exponent));
    const V ratio = (mantissa - splat<V>(1)) / (mantissa + splat<V>(1));
    return (hn::ConvertTo(D(), exponent) * splat<V>(std::numbers::ln2)) +
           (ratio * sum_series(logarithm_series, ratio));
  }

  /// A point on the unit circle. The top two bits choose an axis, and the others an angle within an
  /// eighth of a turn of it.
  static HWY_INLINE Complex<V> direction(Bits bits) {
    const V angle =
        (fraction(hn::ShiftLeft<2>(bits)) - splat<V>(0.5)) * splat<V>(std::numbers::pi / 2);
    const V cosine = sum_series(cosine_series, angle);
    const V sine = angle * sum_series(sine_series, angle);
    const auto is_upright =
        hn::RebindMask(D(), hn::TestBit(bits, splat<Bits>(Word{1} << (word_bits - 2))));
    const V sign = hn::And(hn::BitCast(D(), bits), hn::SignBit(D()));
    return {hn::Xor(hn::IfThenElse(is_upright, hn::Neg(sine), cosine), sign),
            hn::Xor(hn::IfThenElse(is_upright, cosine, sine), sign)};
  }

  static void uniform(Distribution distribution, Samples samples) {
    const auto* words = reinterpret_cast<const Word*>(samples.bits);
    const int64_t count = samples.range.count;
    const V greatest = splat<V>(distribution.greatest);
    for (int64_t index = 0; index < count; index += lanes_of<T>) {
      const V share = fraction(hn::LoadU(Words(), words + index));
      const V value = splat<V>(distribution.offset) + (share * splat<V>(distribution.scale));
      store_bounded(hn::IfThenElse(value < greatest, value, greatest),
                    static_cast<T*>(samples.out) + index, count - index);
    }
  }

  /// The transform of Box and Muller: two words give two real numbers, or one complex one.
  template <int parts>
  static void normal(Distribution distribution, Samples samples) {
    // The tail reaches as far as the least fraction allows, so f32 takes more bits than it holds.
    constexpr int radius_bits = std::max(digits, 31);
    const V half_step = splat<V>(0.5 / (Word{1} << radius_bits));
    const V even_mean = splat<V>(distribution.offset);
    const V odd_mean = splat<V>(parts == 1 ? distribution.offset : 0);
    const int64_t count = samples.range.count * parts;
    for (int64_t index = 0; index < count; index += 2 * lanes_of<T>) {
      Bits first;
      Bits second;
      hn::LoadInterleaved2(Words(), reinterpret_cast<const Word*>(samples.bits) + index, first,
                           second);
      const V square = logarithm(fraction<radius_bits>(first) + half_step) * splat<V>(-2.0 / parts);
      const V radius = hn::Sqrt(square) * splat<V>(distribution.scale);
      const Complex<V> point = direction(second);
      store_pairs({even_mean + (radius * point.real), odd_mean + (radius * point.imag)},
                  static_cast<T*>(samples.out) + index, count - index);
    }
  }

  static HWY_INLINE void store_pairs(Complex<V> pairs, T* out, int64_t left) {
    std::array<T, 2 * lanes_of<T>> tail;
    const bool is_tail = left < 2 * lanes_of<T>;
    hn::StoreInterleaved2(pairs.real, pairs.imag, D(), is_tail ? tail.data() : out);
    if (is_tail) std::copy_n(tail.begin(), left, out);
  }
};

using Doubles = Floats<double>;

void bernoulli(Distribution /*distribution*/, Samples samples) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(samples.bits);
  const int64_t count = samples.range.count;
  for (int64_t index = 0; index < count; index += lanes_of<double>) {
    const auto share = Doubles::fraction(hn::LoadU(Doubles::Words(), words + index));
    const auto probability =
        load_bounded(Doubles::D(), samples.probabilities + index, count - index);
    store_bounded(to_bools<Doubles::V>(share < probability),
                  static_cast<std::uint8_t*>(samples.out) + index, count - index);
  }
}

// An integer is the whole part of `fraction * (span + 1)`. The 1 is added apart, where it cannot
// overflow.

void narrow_integers(Distribution distribution, Samples samples) {
  using Bits = Doubles::Bits;
  const hn::ScalableTag<std::uint32_t> halves;
  const auto span = hn::Set(halves, static_cast<std::uint32_t>(distribution.span));
  const auto* words = reinterpret_cast<const std::uint64_t*>(samples.bits);
  const int64_t count = samples.range.count;
  for (int64_t index = 0; index < count; index += lanes_of<std::uint64_t>) {
    const Bits word = hn::LoadU(Doubles::Words(), words + index);
    const Bits low = hn::And(word, splat<Bits>(0xFFFF'FFFF));
    const Bits high = hn::ShiftRight<32>(word);
    const Bits carry = hn::ShiftRight<32>(hn::MulEven(hn::BitCast(halves, low), span) + low);
    const Bits product = hn::MulEven(hn::BitCast(halves, high), span) + high + carry;
    store_bounded(splat<Bits>(distribution.least) + hn::ShiftRight<32>(product),
                  static_cast<std::uint64_t*>(samples.out) + index, count - index);
  }
}

/// No vector unit has the high half of a 64-bit product.
void wide_integers(Distribution distribution, Samples samples) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(samples.bits);
  auto* out = static_cast<std::uint64_t*>(samples.out);
  for (int64_t index = 0; index < samples.range.count; ++index) {
    const Product low = words[2 * index];
    const Product high = words[(2 * index) + 1];
    const Product carry = ((low * distribution.span) + low) >> 64;
    const Product product = (high * distribution.span) + high + carry;
    out[index] = distribution.least + static_cast<std::uint64_t>(product >> 64);
  }
}

void integers(Distribution distribution, Samples samples) {
  (distribution.is_wide() ? wide_integers : narrow_integers)(distribution, samples);
}

/// The shuffle of Fisher and Yates, inside out: each number takes a random place among those so
/// far, and the one that was there moves to the end.
void extend_permutation(Distribution /*distribution*/, Samples samples) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(samples.bits);
  int64_t* numbers = static_cast<int64_t*>(samples.out) - samples.range.first;
  for (int64_t number = samples.range.first; number < samples.range.end(); ++number) {
    const Product product = Product{*words++} * static_cast<std::uint64_t>(number + 1);
    numbers[number] = number;
    std::swap(numbers[number], numbers[static_cast<int64_t>(product >> 64)]);
  }
}

struct SampleFactory {
  template <Op op, DType dtype>
  static constexpr SampleKernel make() {
    using Part = Lane<ElementOf<sampled_dtype(op, dtype)>>;
    if constexpr (op == Op::RandomUniform) {
      static_assert(is_float(dtype));
      return Floats<Part>::uniform;
    } else if constexpr (op == Op::RandomNormal) {
      constexpr int parts = is_complex(dtype) ? 2 : 1;
      return Floats<Part>::template normal<parts>;
    } else if constexpr (op == Op::RandomBernoulli) {
      return bernoulli;
    } else {
      static_assert(is_integer(dtype));
      return op == Op::RandomInteger ? integers : extend_permutation;
    }
  }
};

SampleKernel sample_kernel(Op op, DType dtype) {
  return kernel_for<SampleKernel, SampleFactory, family::random>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(sample_kernel, (Op op, DType dtype), (op, dtype))
