// The formulas of the special functions. Each polynomial interpolates its function at Chebyshev
// nodes.
#include <cmath>
#include <numbers>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/power_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using LongNumber = std::complex<long double>;

/// The nearest whole number, and that where a float has its exponent.
template <class V>
struct Rounded {
  HWY_INLINE explicit Rounded(V x) {
    const V shifter = splat<V>(is_single<V> ? 0x1.8p23 : 0x1.8p52);
    const V shifted = x + shifter;
    whole = shifted - shifter;
    constexpr int fraction_bits = is_single<V> ? 23 : 52;
    power.exponent =
        hn::ShiftLeft<fraction_bits>(hn::BitCast(hn::RebindToSigned<hn::DFromV<V>>(), shifted));
  }

  V whole;
  SplitExponential<V> power;
};

/// For operands whose result is normal.
template <class V>
HWY_INLINE V normal_exp2(V x) {
  const Rounded<V> nearest(x);
  const V rest = x - nearest.whole;
  if constexpr (is_single<V>) {
    return nearest.power.scaled(polynomial(rest, 1, 0.693147188, 0.240226508, 0.0555035711,
                                           0.00961808256, 0.00133908634, 0.000154531629));
  } else {
    return nearest.power.scaled(polynomial(
        rest, 1, 0.6931471805599453, 0.24022650695910097, 0.0555041086648216, 0.009618129107606888,
        0.0013333558146416936, 0.0001540353044173605, 1.525273382983612e-05, 1.321544258792169e-06,
        1.0178062445845774e-07, 7.072585949269223e-09, 4.4549605981865186e-10));
  }
}

template <class V>
HWY_NOINLINE V extreme_exp2(V x) {
  const V limit = splat<V>(is_single<V> ? 160 : 1080);
  const V lowered = hn::Clamp(x, hn::Neg(limit), limit) - hn::CopySign(splat<V>(64), x);
  const V scale = hn::IfThenElse(x < splat<V>(0), splat<V>(0x1p-64), splat<V>(0x1p64));
  return hn::IfThenElse(hn::IsNaN(x), x, normal_exp2(lowered) * scale);
}

/// `sin(pi * x) / (pi * x)`, from -0.5 to 0.5.
template <class V>
HWY_INLINE V central_sinc(V x) {
  if constexpr (is_single<V>) {
    return polynomial(x * x, 1, -1.64493407, 0.81174237, -0.190750062, 0.0261280589,
                      -0.00225506282);
  } else {
    return polynomial(x * x, 1, -1.6449340668482264, 0.8117424252833519, -0.19075182412194128,
                      0.026147847813078808, -0.0023460809634923995, 0.00014842817816693618,
                      -6.972960555564221e-06, 2.459180384815939e-07);
  }
}

/// `(1 + 2 * x) * exp(x * x) * erfc(x) - 1`, from 0 to where erfc underflows.
template <class V>
HWY_INLINE V erfc_excess(V x) {
  const V one = splat<V>(1);
  const V t = hn::MulSub(x + x, one / (x + splat<V>(is_single<V> ? 2 : 4)), one);
  if constexpr (is_single<V>) {
    return polynomial(t, 0.276978391, -0.0927639169, -0.166031297, 0.164053647, -0.0542057217,
                      -0.00804796596, 0.00863949147, 0.0012824425, -0.00125137481, -0.000373059068,
                      2.16677893e-05);
  } else {
    return polynomial(t, 0.2329951186255525, -0.13962111684056286, 0.015379652102621091,
                      0.0680970542547336, -0.10103906603637362, 0.09373283499690535,
                      -0.0663303658110103, 0.03716751556105671, -0.016197734065502876,
                      0.005031969765051122, -0.0007577732963739462, -0.00019925553476007838,
                      0.0001506220523230599, -2.4403160497192634e-05, -1.1224293594679385e-05,
                      5.718067004785881e-06, 3.006053020270926e-07, -8.356886054802244e-07,
                      6.326381936013846e-08, 1.1597564919712835e-07, -7.796210935750394e-09,
                      -1.3952812123042384e-08, -1.907388627007971e-09);
  }
}

/// `erfinv(x) / x`, as a function of `w = -log(1 - x * x)`.
template <class V>
struct InverseErfRatio {
  static constexpr double tail_start = is_single<V> ? 5 : 6.25;

  static HWY_INLINE V central(V w) {
    const V t = w - splat<V>(tail_start / 2);
    if constexpr (is_single<V>) {
      return polynomial(t, 1.50140936, 0.246640279, -0.00417739288, -0.00125272639, 0.000218349386,
                        -4.97241969e-06, -3.46398527e-06, 4.68131348e-07, 2.33359672e-08,
                        -8.93192597e-09);
    } else {
      return polynomial(t, 1.6536545626831027, 0.2401581824255883, -0.00603367087142785,
                        -0.000740702534154477, 0.00018673420802464837, -1.3882523394405316e-05,
                        -1.3654691850603575e-06, 4.234788173782339e-07, -2.9070382262927266e-08,
                        -4.11266082002324e-09, 1.0512181539804126e-09, -5.414287198084716e-11,
                        -1.2976885526532075e-11, 2.6304834740560442e-12, -8.118399443074353e-14,
                        -4.001237735091896e-14, 6.596407712420834e-15, -4.0282154327661744e-17,
                        -1.3016928016796445e-16, 1.557432024623325e-17, 1.150022252066253e-18,
                        -3.4996044354754177e-19, -1.113483769832702e-21, 3.240704459379902e-21);
    }
  }

  static HWY_NOINLINE V tail(V w) {
    const V root = hn::Sqrt(w);
    const V t = hn::Min(root - splat<V>(is_single<V> ? 3 : 4.25), splat<V>(2));
    if constexpr (is_single<V>) {
      return root + polynomial(t, -0.167023206, 0.00167506584, 0.00944574382, -0.00763913903,
                               0.00568267852, -0.00358781577, 0.00149722251, -7.60479017e-05,
                               -0.000319926673, 0.000129241755);
    } else {
      return root +
             polynomial(t, -0.1577765763318706, 0.009978277161255232, 0.0007127499726596476,
                        -0.0006078940274498942, 0.0002121767132581872, -6.44197509019991e-05,
                        2.1980128453812213e-05, -1.0197664175648842e-05, 5.807266629552607e-06,
                        -3.211130209252802e-06, 1.4901801274681447e-06, -5.152574204462163e-07,
                        9.328099104010906e-08, 2.5608432508836963e-08, -3.0130443264164554e-08,
                        1.3440796240190268e-08, -3.077083045310273e-09, -1.9179068574039832e-10,
                        4.683663133831265e-10, -1.8570477705690406e-10, 3.154692797836292e-11,
                        2.061295949820068e-12, -3.42954886900561e-12, 1.76778542918991e-12,
                        -4.316915086986556e-13, -5.586231305867759e-14, 4.6499651514515685e-14,
                        -4.341723460511806e-15, -5.468359162587905e-16);
    }
  }
};

template <class V>
class LogGamma {
 public:
  static HWY_INLINE V of(V x) {
    const V result = of_positive(hn::Abs(x));
    const auto is_ordinary = hn::And(x > splat<V>(0), hn::IsFinite(x));
    if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), is_ordinary))) return result;
    return hn::IfThenElse(is_ordinary, result, reflected(x, result));
  }

 private:
  using T = hn::TFromV<V>;
  static constexpr double stirling_start = 6.25;

  /// `lgamma(2 + t) / t`, from -0.75 to 0.25.
  static HWY_INLINE V slope_from_two(V t) {
    const V u = t + splat<V>(0.25);
    if constexpr (is_single<V>) {
      return polynomial(u, 0.337604484, 0.360528122, -0.0860911731, 0.030229938, -0.0124741613,
                        0.00560802314, -0.00262719659, 0.00128580344, -0.00077249637,
                        0.000395561507);
    } else {
      return polynomial(u, 0.3376044840819422, 0.36052812214032426, -0.08609125122636119,
                        0.030229978825824396, -0.01247168001121724, 0.0056067248307645895,
                        -0.0026545437204075492, 0.0013001093262531979, -0.00065189321760162,
                        0.00033250395056263793, -0.00017180475341275868, 8.967152973619217e-05,
                        -4.7167361582436495e-05, 2.4984751421705352e-05, -1.3403408371559853e-05,
                        7.174859076093071e-06, -3.534812996967893e-06, 1.9046917046709517e-06,
                        -1.6353063437447517e-06, 8.890417043351835e-07);
    }
  }

  /// `lgamma(x) - (x - 0.5) * (log(x) - 1)`
  static HWY_INLINE V stirling_remainder(V x) {
    const V inverse = splat<V>(1) / hn::Min(x, splat<V>(0x1p50));
    const V square = inverse * inverse;
    const V series = is_single<V> ? polynomial(square, 0.0833332695, -0.00275779155)
                                  : polynomial(square, 0.08333333333333331, -0.0027777777777161523,
                                               0.0007936507548567278, -0.0005952288712113762,
                                               0.0008406947518039722, -0.0018541226222510332,
                                               0.004422369643455036);
    return hn::MulAdd(series, inverse, splat<V>(0.41893853320467274));
  }

  /// Below Stirling's range, whole steps lead to near 2, and their product is the other term.
  static HWY_INLINE V of_positive(V x) {
    const V one = splat<V>(1);
    const auto is_large = x >= splat<V>(stirling_start);
    const V steps = hn::Floor(x - splat<V>(1.25));
    V product = hn::IfThenElse(steps < splat<V>(0), x, one);
    product = hn::IfThenElse(steps < hn::Neg(one), hn::MulAdd(x, x, x), product);
    for (int step = 1; step <= 4; ++step)
      product = product * hn::IfThenElse(steps >= splat<V>(step), x - splat<V>(step), one);
    const Extended<V> logarithm = Powers<V>::precise_log(hn::IfThenElse(is_large, x, product));
    const V t = x - (steps + splat<V>(2));
    const V sign = hn::IfThenElse(steps < splat<V>(0), hn::Neg(one), one);
    const V small =
        hn::MulAdd(sign, logarithm.low, hn::MulAdd(t, slope_from_two(t), sign * logarithm.high));
    const V factor = x - splat<V>(0.5);
    const V large = hn::MulAdd(factor, logarithm.high - one,
                               hn::MulAdd(factor, logarithm.low, stirling_remainder(x)));
    return hn::IfThenElse(is_large, large, small);
  }

  static T exact(T x) {
    int sign = 0;
    return static_cast<T>(is_single<V> ? ::lgamma_r(x, &sign) : ::lgammal_r(x, &sign));
  }

  /// Euler's reflection, from the result for `-x`. Its terms cancel near the zeros below -2.
  static HWY_NOINLINE V reflected(V x, V mirrored) {
    const V magnitude = hn::Abs(x);
    const V rest = hn::Abs(magnitude - hn::Round(magnitude));
    const Extended<V> logarithm = Powers<V>::precise_log(magnitude * rest * central_sinc(rest));
    const V result = hn::Neg((logarithm.low + mirrored) + logarithm.high);
    const auto cancels = hn::And(magnitude > splat<V>(2),
                                 hn::Abs(result) < hn::Max(splat<V>(2), mirrored * splat<V>(0.9)));
    const auto is_special = hn::Or(hn::Not(rest > splat<V>(0)), magnitude < splat<V>(0x1p-30));
    return patched(
        result, hn::AndNot(hn::And(x > splat<V>(0), hn::IsFinite(x)), hn::Or(cancels, is_special)),
        x, exact);
  }
};

}  // namespace

template <class T>
struct Formula<Op::Exp2, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    const V result = normal_exp2(x);
    const auto is_normal = hn::Abs(x) < splat<V>(is_single<V> ? 125 : 1021);
    if (HWY_LIKELY(hn::AllTrue(hn::DFromV<V>(), is_normal))) return result;
    return hn::IfThenElse(is_normal, result, extreme_exp2(x));
  }
  static Number scalar(Number x) {
    return Number(std::exp(LongNumber(x) * std::numbers::ln2_v<long double>));
  }
};

/// Newton's method on the inverse root needs no division.
template <class T>
struct Formula<Op::Cbrt, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    const V third = splat<V>(1.0 / 3);
    const auto [fraction, exponent] = binade_of(hn::Abs(x));
    const Rounded<V> thirds(exponent * third);
    // It is -1, 0 or 1, where two parabolas give 2 to its power, and to a third of its negative.
    const V left = hn::NegMulAdd(thirds.whole, splat<V>(3), exponent);
    const V cube = fraction * polynomial(left, 1, 0.75, 0.25);
    V inverse = polynomial(left, 1, -0.233110262, 0.0268107879) *
                polynomial(fraction, 1.9972641, -2.4755402, 2.77020081, -1.8753555, 0.689211291,
                           -0.105777073);
    if constexpr (!is_single<V>) {
      const V error = hn::NegMulAdd(cube * inverse, inverse * inverse, splat<V>(1));
      inverse = hn::MulAdd(inverse * third, error, inverse);
    }
    const V root = cube * (inverse * inverse);
    const Extended<V> cubed = times(exact_product(root, root), root);
    const V result =
        hn::NegMulAdd((cubed.high - cube) + cubed.low, inverse * inverse * third, root);
    return hn::IfThenElse(hn::And(x != splat<V>(0), hn::IsFinite(x)),
                          hn::CopySign(thirds.power.scaled(result), x), x);
  }
};

template <class T>
struct Formula<Op::Erfc, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    const V one = splat<V>(1);
    const V magnitude = hn::Min(hn::Abs(x), splat<V>(is_single<V> ? 10.25 : 27.3));
    const V excess = erfc_excess(magnitude);
    const V inverse = one / (one + magnitude + magnitude);
    const V rough = hn::MulAdd(excess, inverse, inverse);
    // The quotient is corrected by its remainder, and for the rounding of the square.
    const Extended<V> product = exact_product(rough, magnitude + magnitude);
    const Extended<V> square = exact_product(magnitude, magnitude);
    const V remainder =
        (((one - hn::Max(product.high, rough)) + excess) - hn::Min(product.high, rough)) -
        product.low;
    const V correction = hn::NegMulAdd(rough, square.low, remainder * inverse);
    const SplitExponential<V> decay = split_exponential(hn::Neg(square.high));
    const V scaled = rough + hn::MulAdd(rough + correction, decay.excess, correction);
    // The lift lets the result be subnormal.
    const V tail = decay.scaled(scaled * splat<V>(0x1p80)) * splat<V>(0x1p-80);
    return hn::IfThenElse(hn::IsNaN(x), x,
                          hn::IfThenElse(x < splat<V>(0), splat<V>(2) - tail, tail));
  }
};

template <class T>
struct Formula<Op::Erfinv, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    using Ratio = InverseErfRatio<V>;
    const V w = hn::Neg(log((splat<V>(1) - x) * (splat<V>(1) + x)));
    const auto is_in_tail = w >= splat<V>(Ratio::tail_start);
    const V central = Ratio::central(w);
    if (hn::AllFalse(hn::DFromV<V>(), is_in_tail)) return x * central;
    return x * hn::IfThenElse(is_in_tail, Ratio::tail(w), central);
  }
};

template <class T>
struct Formula<Op::Lgamma, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return LogGamma<V>::of(x);
  }
};

template <class T>
struct Formula<Op::Sinc, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    const V magnitude = hn::Abs(x);
    const V whole = hn::Round(magnitude);
    const V half = whole * splat<V>(0.5);
    const V rest = hn::IfThenElse(hn::Floor(half) == half, magnitude - whole, whole - magnitude);
    return hn::IfThenElse(x == splat<V>(0), splat<V>(1), central_sinc(rest) * (rest / magnitude));
  }
  static Number scalar(Number x) {
    const LongNumber angle = LongNumber(x) * std::numbers::pi_v<long double>;
    return x == 0.0 ? 1.0 : Number(std::sin(angle) / angle);
  }
};

namespace {

RowKernels special_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::special>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(special_kernels, (Op op, DType dtype), (op, dtype))
