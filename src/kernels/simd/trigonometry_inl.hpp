// The circular functions, the angle of a point, and the hyperbolic functions, over their whole
// range. Compiled once per target.
#if defined(TENON_TRIGONOMETRY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_TRIGONOMETRY_INL
#undef TENON_TRIGONOMETRY_INL
#else
#define TENON_TRIGONOMETRY_INL
#endif

#include <array>
#include <cmath>
#include <numbers>

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// An angle as `quarters * pi / 2 + high + low`, where `low` is what rounding `high` lost.
template <class V>
struct ReducedAngle {
  V high;
  V low;
  hn::Mask<hn::DFromV<V>> has_odd_quarters;
  /// Whether `quarters / 2`, rounded down, is odd.
  hn::Mask<hn::DFromV<V>> has_odd_halves;
};

/// Right wherever `is_hard_angle(x, high)` is false.
template <class V>
HWY_INLINE ReducedAngle<V> reduce_angle(V x) {
  // These sum to pi / 2. All but the last are short enough to multiply the count exactly.
  constexpr auto parts =
      is_single<V>
          ? std::array{0x1.92p0, 0x1.fbp-12, 0x1.51p-22, 0x1.0b4611a626331p-34}
          : std::array{0x1.921fb5p0, 0x1.110b46p-26, 0x1.1a6262p-54, 0x1.3145c06e0e689p-78};
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  // Adding this rounds to a whole number, and leaves it in the lowest bits.
  const V shifter = splat<V>(is_single<V> ? 0x1.8p23 : 0x1.8p52);
  const V shifted = hn::MulAdd(x, splat<V>(2 * std::numbers::inv_pi), shifter);
  const V quarters = shifted - shifter;
  const auto less_part = [&](V angle, std::size_t part) HWY_ATTR {
    return hn::NegMulAdd(quarters, splat<V>(parts[part]), angle);
  };
  const V exact = less_part(less_part(x, 0), 1);
  const V high = less_part(exact, 2);
  const auto has_bit = [&](unsigned bit) HWY_ATTR {
    return hn::RebindMask(d, hn::TestBit(hn::BitCast(bits, shifted), hn::Set(bits, bit)));
  };
  return {.high = high,
          .low = less_part(less_part(exact - high, 2), 3),
          .has_odd_quarters = has_bit(1),
          .has_odd_halves = has_bit(2)};
}

/// `cos(angle) + i sin(angle)`, from Taylor's series.
template <class V>
HWY_INLINE Complex<V> turn_by(V angle) {
  const ReducedAngle<V> reduced = reduce_angle(angle);
  const V x = reduced.high;
  const V square = x * x;
  const V sine_excess =
      polynomial(square, -1 / 6.0, 1 / 120.0, -1 / 5040.0, 1 / 362880.0, -1 / 39916800.0,
                 1 / 6227020800.0, -1 / 1307674368000.0, 1 / 355687428096000.0);
  const V cosine_excess =
      polynomial(square, -0.5, 1 / 24.0, -1 / 720.0, 1 / 40320.0, -1 / 3628800.0, 1 / 479001600.0,
                 -1 / 87178291200.0, 1 / 20922789888000.0);
  const V sine = x + hn::MulAdd(x * square, sine_excess, reduced.low);
  const V cosine = splat<V>(1) + hn::MulSub(square, cosine_excess, x * reduced.low);
  const V sign = hn::IfThenElseZero(reduced.has_odd_halves, splat<V>(-0.0));
  const V real = hn::IfThenElse(reduced.has_odd_quarters, hn::Neg(sine), cosine) ^ sign;
  const V imag = hn::IfThenElse(reduced.has_odd_quarters, cosine, sine) ^ sign;
  return {real, hn::IfThenElse(angle == splat<V>(0), angle, imag)};
}

// At their peaks, Highway's sine and cosine miss 1 in f64, and pass it in f32.

/// It may lose a NaN, but that comes only from a hard angle.
template <class V>
HWY_INLINE V within_one(V x) {
  return hn::Clamp(x, splat<V>(-1), splat<V>(1));
}

template <class V>
HWY_INLINE V sin(V x) {
  const V result =
      is_single<V> ? hn::IfThenElse(x == splat<V>(0), x, within_one(hn::Sin(hn::DFromV<V>(), x)))
                   : turn_by(x).imag;
  return patched<V, hn::TFromV<V>>(result, is_hard_angle(x, result), x, std::sin);
}

template <class V>
HWY_INLINE V cos(V x) {
  const V result = is_single<V> ? within_one(hn::Cos(hn::DFromV<V>(), x)) : turn_by(x).real;
  return patched<V, hn::TFromV<V>>(result, is_hard_angle(x, result), x, std::cos);
}

/// `(tan(x) / x - 1) / square` up to pi / 4, from Lambert's continued fraction.
template <class V>
HWY_INLINE V tangent_excess(V square) {
  if constexpr (is_single<V>) {
    return polynomial(square, 315, -14) / polynomial(square, 945, -420, 15);
  } else {
    return polynomial(square, 11486475, -810810, 12870, -44) /
           polynomial(square, 34459425, -16216200, 945945, -13860, 45);
  }
}

template <class V>
HWY_INLINE V tan(V x) {
  const ReducedAngle<V> angle = reduce_angle(x);
  const V square = angle.high * angle.high;
  // The slope of the tangent is needed only roughly.
  const V low = angle.low * polynomial(square, 1, 1, 1);
  const V reduced = angle.high + hn::MulAdd(angle.high * square, tangent_excess(square), low);
  const V result = hn::IfThenElse(angle.has_odd_quarters, splat<V>(-1) / reduced, reduced);
  return patched<V, hn::TFromV<V>>(hn::IfThenElse(x == splat<V>(0), x, result),
                                   is_hard_angle(x, angle.high), x, std::tan);
}

/// `(atan(x) / x - 1) / square` up to 1 / 2: a fit in `square`, which is `x * x`.
template <class V>
HWY_INLINE V arctangent_excess(V square) {
  if constexpr (is_single<V>) {
    return polynomial(square, -0.333333329, 0.199998752, -0.142798011, 0.110068807, -0.0823550576,
                      0.0422568596);
  } else {
    return polynomial(square, -0.33333333333333333, 0.19999999999999488, -0.14285714285599188,
                      0.11111111100917375, -0.090909086203225222, 0.076922947125402845,
                      -0.066664356772359478, 0.058795784295824249, -0.052400995079947131,
                      0.046280248685701532, -0.038066536720573659, 0.025006503566489508,
                      -0.0092157920470898591);
  }
}

template <class V>
HWY_INLINE V small_arctangent(V slope) {
  const V square = slope * slope;
  return hn::MulAdd(slope * square, arctangent_excess(square), slope);
}

/// A steeper line is first turned back by pi / 4 or pi / 2.
template <class V>
HWY_INLINE V atan(V x) {
  const V one = splat<V>(1);
  const V rise = hn::Abs(x);
  const auto is_steep = rise > splat<V>(0.5);
  const auto is_upright = rise > splat<V>(2);
  const auto either = [&](V if_upright, V if_steep, V otherwise) HWY_ATTR {
    return hn::IfThenElse(is_upright, if_upright, hn::IfThenElse(is_steep, if_steep, otherwise));
  };
  const V slope = either(splat<V>(-1), rise - one, rise) / either(rise, rise + one, one);
  const V turn =
      either(splat<V>(std::numbers::pi / 2), splat<V>(std::numbers::pi / 4), splat<V>(0));
  return hn::CopySign(small_arctangent(slope) + turn, x);
}

/// The angle of a point with `0 <= y <= x`. It is NaN at the origin, and if both are infinite.
template <class V>
HWY_INLINE V angle_in_first_octant(V y, V x) {
  // A steep point is first turned back by pi / 4. Its difference is exact, and halving it keeps the
  // sum finite.
  const V scale = hn::IfThenElse(x > splat<V>(1), splat<V>(0.5), splat<V>(1));
  const auto is_steep = y + y > x;
  const V slope = hn::IfThenElse(is_steep, (y - x) * scale, y) /
                  hn::IfThenElse(is_steep, hn::MulAdd(y, scale, x * scale), x);
  return small_arctangent(slope) + hn::IfThenElseZero(is_steep, splat<V>(std::numbers::pi / 4));
}

template <class V>
HWY_INLINE V atan2(V y, V x) {
  constexpr double pi = std::numbers::pi;
  const V rise = hn::Abs(y);
  const V run = hn::Abs(x);
  const auto is_upright = rise > run;
  V angle = angle_in_first_octant(hn::IfThenElse(is_upright, run, rise),
                                  hn::IfThenElse(is_upright, rise, run));
  angle =
      hn::IfThenElse(rise == run, hn::IfThenZeroElse(run == splat<V>(0), splat<V>(pi / 4)), angle);
  angle = hn::IfThenElse(is_upright, splat<V>(pi / 2) - angle, angle);
  return hn::CopySign(hn::IfThenElse(hn::IsNegative(x), splat<V>(pi) - angle, angle), y);
}

/// `exp(x) / 2` for `x >= 0`, which is finite a little further than `exp(x)` is.
template <class V>
HWY_INLINE V half_exp(V x) {
  const auto is_far = x > splat<V>(64);
  const V half_exp_64 = splat<V>(6.2351490808116169e27 / 2);
  return exp(x - hn::IfThenElseZero(is_far, splat<V>(64))) *
         hn::IfThenElse(is_far, half_exp_64, splat<V>(0.5));
}

/// `(sinh(x) / x - 1) / square` up to 1, from Taylor's series.
template <class V>
HWY_INLINE V sinh_excess(V square) {
  if constexpr (is_single<V>) {
    return polynomial(square, 1 / 6.0, 1 / 120.0, 1 / 5040.0, 1 / 362880.0);
  } else {
    return polynomial(square, 1 / 6.0, 1 / 120.0, 1 / 5040.0, 1 / 362880.0, 1 / 39916800.0,
                      1 / 6227020800.0, 1 / 1307674368000.0, 1 / 355687428096000.0);
  }
}

template <class V>
HWY_INLINE V sinh(V x) {
  const V magnitude = hn::Abs(x);
  const V half = half_exp(magnitude);
  const V large = hn::CopySign(half - (splat<V>(0.25) / half), x);
  const V small = hn::MulAdd(x * (x * x), sinh_excess(x * x), x);
  return hn::IfThenElse(magnitude < splat<V>(1), small, large);
}

template <class V>
HWY_INLINE V cosh(V x) {
  const V half = half_exp(hn::Abs(x));
  return half + (splat<V>(0.25) / half);
}

/// `log1p(excess)`; or `log(2 * x)` where `x` is so large that a square in `excess` may overflow.
template <class V>
HWY_INLINE V hyperbolic_angle(V x, V excess) {
  const auto is_large = x > splat<V>(0x1p30);
  return log1p(hn::IfThenElse(is_large, x - splat<V>(1), excess)) +
         hn::IfThenElseZero(is_large, splat<V>(std::numbers::ln2));
}

template <class V>
HWY_INLINE V asinh(V x) {
  const V one = splat<V>(1);
  const V magnitude = hn::Abs(x);
  const V excess = magnitude + (x * x / (one + hn::Sqrt(hn::MulAdd(x, x, one))));
  return hn::CopySign(hyperbolic_angle(magnitude, excess), x);
}

template <class V>
HWY_INLINE V acosh(V x) {
  const V one = splat<V>(1);
  const V above = x - one;
  const V excess = above + hn::Sqrt(hn::MulAdd(above, above, above + above));
  return hn::IfThenElse(x < one, hn::NaN(hn::DFromV<V>()), hyperbolic_angle(x, excess));
}

template <class V>
HWY_INLINE V atanh(V x) {
  const V magnitude = hn::Abs(x);
  const V excess = (magnitude + magnitude) / (splat<V>(1) - magnitude);
  return hn::CopySign(log1p(excess) * splat<V>(0.5), x);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
