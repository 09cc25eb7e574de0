// Powers of floats, through a logarithm and an exponential that carry extra digits. Compiled once
// per target.
#if defined(TENON_POWER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_POWER_INL
#undef TENON_POWER_INL
#else
#define TENON_POWER_INL
#endif

#include <array>
#include <cstdint>
#include <numbers>

#include "kernels/simd/extended_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Few enough for a table to fit in one or two AVX-512 registers.
inline constexpr int table_bits = 4;
inline constexpr std::size_t table_size = 1 << table_bits;
using ExactTable = std::array<Extended<double>, table_size>;

/// `log(1 + j / 16)`
inline constexpr ExactTable logarithms{{{0, 0},
                                        {0x1.f0a30c01162a6p-5, 0x1.85f325c5bbacdp-59},
                                        {0x1.e27076e2af2e6p-4, -0x1.61578001e0162p-60},
                                        {0x1.5ff3070a793d4p-3, -0x1.bc60efafc6f6ep-58},
                                        {0x1.c8ff7c79a9a22p-3, -0x1.4f689f8434012p-57},
                                        {0x1.1675cababa60ep-2, 0x1.ce63eab883717p-61},
                                        {0x1.4618bc21c5ec2p-2, 0x1.f42decdeccf1dp-56},
                                        {0x1.739d7f6bbd007p-2, -0x1.8c76ceb014b04p-56},
                                        {0x1.9f323ecbf984cp-2, -0x1.a92e513217f5cp-59},
                                        {0x1.c8ff7c79a9a22p-2, -0x1.4f689f8434012p-56},
                                        {0x1.f128f5faf06edp-2, -0x1.328df13bb38c3p-56},
                                        {0x1.0be72e4252a83p-1, -0x1.259da11330801p-55},
                                        {0x1.1e85f5e7040dp-1, 0x1.ef62cd2f9f1e3p-56},
                                        {0x1.307d7334f10bep-1, 0x1.fb590a1f566dap-57},
                                        {0x1.41d8fe84672aep-1, 0x1.9192f30bd1806p-55},
                                        {0x1.52a2d265bc5abp-1, -0x1.1883750ea4d0ap-57}}};
/// `2 ^ (j / 16)`
inline constexpr ExactTable roots_of_two{{{0x1p0, 0},
                                          {0x1.0b5586cf9890fp0, 0x1.8a62e4adc610bp-54},
                                          {0x1.172b83c7d517bp0, -0x1.19041b9d78a76p-55},
                                          {0x1.2387a6e756238p0, 0x1.9b07eb6c70573p-54},
                                          {0x1.306fe0a31b715p0, 0x1.6f46ad23182e4p-55},
                                          {0x1.3dea64c123422p0, 0x1.ada0911f09ebcp-55},
                                          {0x1.4bfdad5362a27p0, 0x1.d4397afec42e2p-56},
                                          {0x1.5ab07dd485429p0, 0x1.6324c054647adp-54},
                                          {0x1.6a09e667f3bcdp0, -0x1.bdd3413b26456p-54},
                                          {0x1.7a11473eb0187p0, -0x1.41577ee04992fp-55},
                                          {0x1.8ace5422aa0dbp0, 0x1.6e9f156864b27p-54},
                                          {0x1.9c49182a3f09p0, 0x1.c7c46b071f2bep-56},
                                          {0x1.ae89f995ad3adp0, 0x1.7a1cd345dcc81p-54},
                                          {0x1.c199bdd85529cp0, 0x1.11065895048ddp-55},
                                          {0x1.d5818dcfba487p0, 0x1.2ed02d75b3707p-55},
                                          {0x1.ea4afa2a490dap0, -0x1.e9c23179c2893p-54}}};

/// `number` with a multiple of `1 / scale` as its high part.
template <class T>
constexpr Extended<T> split_at(Extended<double> number, double scale) {
  const double high = static_cast<double>(static_cast<std::int64_t>(number.high * scale)) / scale;
  return {static_cast<T>(high), static_cast<T>((number.high - high) + number.low)};
}

template <class T>
struct Table {
  constexpr Table(const ExactTable& entries, double scale) {
    for (std::size_t index = 0; index < table_size; ++index) {
      high[index] = split_at<T>(entries[index], scale).high;
      low[index] = split_at<T>(entries[index], scale).low;
    }
  }

  /// Only the lowest bits of each index count.
  template <class Indices>
  HWY_INLINE auto operator[](Indices indices) const {
    const Like<T, Indices> d;
    const Indices own = indices & splat<Indices>(table_size - 1);
    const auto look_up = [&](const T* entries) HWY_ATTR {
      constexpr std::size_t lanes = hn::MaxLanes(d);
      if constexpr (lanes == table_size) {
        return hn::TableLookupLanes(hn::LoadU(d, entries), hn::IndicesFromVec(d, own));
      } else if constexpr (2 * lanes == table_size) {
        return hn::TwoTablesLookupLanes(d, hn::LoadU(d, entries), hn::LoadU(d, entries + lanes),
                                        hn::IndicesFromVec(d, own));
      } else {
        return hn::GatherIndex(d, entries, own);
      }
    };
    return Extended<hn::Vec<decltype(d)>>{look_up(high.data()), look_up(low.data())};
  }

  std::array<T, table_size> high{};
  std::array<T, table_size> low{};
};

template <class V>
class Powers {
 public:
  /// `base ^ exponent` for a base that is not negative.
  static HWY_INLINE V of(V base, V exponent) {
    const Extended<V> logarithm = times(log_of(base, splat<V>(0)), exponent);
    const Exponential parts = exp_of(logarithm);
    const V result =
        hn::BitCast(d, hn::BitCast(integers, parts.fraction) + as_exponent(parts.count));
    auto is_ordinary = hn::And(hn::And(base > splat<V>(1 / vast), base < splat<V>(vast)),
                               hn::Abs(logarithm.high) < splat<V>(is_single<V> ? 86 : 707));
    // Cutting a vast exponent in halves overflows.
    if constexpr (!HWY_NATIVE_FMA) is_ordinary = hn::And(is_ordinary, hn::IsFinite(logarithm.low));
    if (HWY_LIKELY(hn::AllTrue(d, is_ordinary))) return result;
    return hn::IfThenElse(is_ordinary, result, of_extremes(base, exponent));
  }

  /// Of a positive, finite number, to about 10 bits more than a lane has.
  static HWY_INLINE Extended<V> precise_log(V x) {
    const Binade<V> binade = binade_of(x);
    return log_of(binade.fraction, binade.exponent);
  }

 private:
  using T = hn::TFromV<V>;
  static constexpr hn::DFromV<V> d{};
  static constexpr hn::RebindToSigned<hn::DFromV<V>> integers{};
  using Bits = hn::Vec<decltype(integers)>;

  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr double vast = is_single<V> ? 0x1p100 : 0x1p900;
  /// High parts of logarithms are so short that their sums and whole multiples are exact.
  static constexpr double log_scale = is_single<V> ? 0x1p12 : 0x1p32;
  static constexpr Extended<T> ln2 =
      split_at<T>({std::numbers::ln2, 0x1.abc9e3b39803fp-56}, log_scale);
  static constexpr Table<T> logs{logarithms, log_scale};
  static constexpr Table<T> roots{roots_of_two, 1 / std::numeric_limits<T>::epsilon()};

  /// `fraction * 2 ^ count`
  struct Exponential {
    V fraction;
    Bits count;
  };

  static HWY_INLINE Bits as_exponent(Bits count) { return hn::ShiftLeft<fraction_bits>(count); }

  /// Of `x * 2 ^ doublings`, to about 10 bits more than a lane has.
  static HWY_INLINE Extended<V> log_of(V x, V doublings) {
    // An inverse of five bits brings `x` to within 1/32 of 1, and leaves an exact remainder.
    constexpr int dropped = fraction_bits - table_bits;
    const Bits leading =
        hn::ShiftRight<dropped>(hn::BitCast(integers, hn::ApproximateReciprocal(x)) +
                                splat<Bits>(std::int64_t{1} << (dropped - 1)));
    const V inverse = hn::BitCast(d, hn::ShiftLeft<dropped>(leading));
    V rest = hn::MulSub(x, inverse, splat<V>(1));
    if constexpr (!HWY_NATIVE_FMA) rest = rest + exact_product(x, inverse).low;

    const V bias = splat<V>(std::numeric_limits<T>::max_exponent - 1);
    const V count = (doublings + bias) - hn::ConvertTo(d, hn::ShiftRight<table_bits>(leading));
    const Extended<V> entry = logs[leading];
    const Extended<V> linear = exact_sum(hn::MulSub(count, splat<V>(ln2.high), entry.high), rest);
    const Extended<V> half_square = exact_product(rest, rest * splat<V>(-0.5));
    const Extended<V> quadratic = exact_sum(linear.high, half_square.high);
    const V square = rest * rest;
    V even;
    V odd;
    if constexpr (is_single<V>) {
      even = polynomial(square, 1 / 3.0, 1 / 5.0);
      odd = polynomial(square, -1 / 4.0, -1 / 6.0);
    } else {
      even = polynomial(square, 1 / 3.0, 1 / 5.0, 1 / 7.0, 1 / 9.0, 1 / 11.0);
      odd = polynomial(square, -1 / 4.0, -1 / 6.0, -1 / 8.0, -1 / 10.0, -1 / 12.0);
    }
    const V low = (hn::MulSub(count, splat<V>(ln2.low), entry.low) + half_square.low) +
                  (linear.low + quadratic.low);
    return exact_sum(quadratic.high, hn::MulAdd(square * rest, hn::MulAdd(odd, rest, even), low));
  }

  /// With little more error than its last rounding.
  static HWY_INLINE Exponential exp_of(Extended<V> x) {
    // Adding this rounds to sixteenths, and leaves their count in the lowest bits.
    const V shifter = splat<V>(is_single<V> ? 0x1.8p19 : 0x1.8p48);
    const V shifted = hn::MulAdd(x.high, splat<V>(std::numbers::log2e), shifter);
    const V count = shifted - shifter;
    const V rest = hn::NegMulAdd(count, splat<V>(ln2.high), x.high) +
                   hn::NegMulAdd(count, splat<V>(ln2.low), x.low);
    const V higher =
        is_single<V> ? polynomial(rest, 0.5, 1 / 6.0, 1 / 24.0)
                     : polynomial(rest, 0.5, 1 / 6.0, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0);
    const Bits sixteenths = hn::BitCast(integers, shifted);
    const Extended<V> root = roots[sixteenths];
    const V excess = hn::MulAdd(rest * rest, higher, rest);
    return {root.high + hn::MulAdd(root.high, excess, root.low),
            hn::ShiftRight<table_bits>(sixteenths - hn::BitCast(integers, shifter))};
  }

  static HWY_NOINLINE V of_extremes(V base, V exponent) {
    const V one = splat<V>(1);
    const Extended<V> logarithm = precise_log(base);
    const Exponential parts = exp_of(times(logarithm, exponent));
    // In two factors, the scale reaches the subnormals and infinity.
    const auto scale = [&](Bits count) HWY_ATTR {
      return hn::BitCast(d, hn::BitCast(integers, one) + as_exponent(count));
    };
    const Bits half = hn::ShiftRight<1>(parts.count);
    const V estimate = exponent * logarithm_or_special(base, logarithm.high);
    const V result =
        hn::IfThenElse(hn::Abs(estimate) < splat<V>(is_single<V> ? 120 : 1000),
                       parts.fraction * scale(half) * scale(parts.count - half),
                       hn::IfThenZeroElse(estimate < splat<V>(0), estimate * hn::Inf(d)));
    return hn::IfThenElse(hn::Or(base == one, exponent == splat<V>(0)), one, result);
  }
};

/// It is exact wherever the dtype holds the result.
template <class V>
HWY_INLINE V pow(V base, V exponent) {
  const hn::DFromV<V> d;
  const V magnitude = Powers<V>::of(hn::Abs(base), exponent);
  if (hn::AllTrue(d, base > hn::Zero(d))) return magnitude;
  const V half = exponent * splat<V>(0.5);
  const auto is_whole = hn::Trunc(exponent) == exponent;
  const auto is_odd = hn::AndNot(hn::Trunc(half) == half, is_whole);
  const auto is_finite_negative = hn::And(base < hn::Zero(d), hn::IsFinite(base));
  return hn::IfThenElse(hn::AndNot(is_whole, is_finite_negative), hn::NaN(d),
                        hn::IfThenElse(is_odd, hn::CopySign(magnitude, base), magnitude));
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
