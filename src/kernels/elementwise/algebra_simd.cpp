// The formulas of quotients, squares, lengths and neighbouring floats.
#include <cmath>
#include <complex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/algebra_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/division_inl.hpp"
#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/complex_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct Formula<Op::Divide, T> : Takes<2> {
  static HWY_INLINE auto apply(auto a, auto b) { return a / b; }
  static Number scalar(Number a, Number b) { return a / b; }
  using Ordinary = ComplexQuotient;
};

template <class T>
struct Formula<Op::FloorDivide, T> : Division {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      const V quotient = truncated_quotient(a, b);
      return hn::IfThenElse(was_rounded_up(a - (quotient * b), b), quotient - splat<V>(1),
                            quotient);
    } else {
      return from_float_division<Formula>(a, b);
    }
  }
  template <class V>
  static HWY_INLINE V from_parts(FloatDivision<V> parts, V a, V b) {
    return hn::CopySign(parts.count + hn::IfThenElseZero(parts.floors_outward, splat<V>(1)), a ^ b);
  }
  /// Goes by the exact remainder, since `a / b` can round up to a whole number.
  static double exact(double a, double b) {
    if (b == 0) return a / b;
    const double rest = std::fmod(a, b);
    const double truncated = std::round((a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0)) return truncated - 1;
    return std::copysign(truncated, a / b);
  }
};

template <class T>
struct Formula<Op::Reciprocal, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return splat<V>(1) / x;
  }
  static Number scalar(Number x) { return 1.0 / x; }
  using Ordinary = ComplexReciprocal;
};

template <class T>
struct Formula<Op::Square, T> : Takes<1, Sign::Ignored> {
  static HWY_INLINE auto apply(auto x) { return std::is_same_v<T, bool> ? x : x * x; }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x) {
    return {(x.real - x.imag) * (x.real + x.imag), (x.real * x.imag) * splat<V>(2)};
  }
};

template <class T>
struct Formula<Op::Hypot, T> : Takes<2> {
  static HWY_INLINE auto apply(auto a, auto b) { return hypot(a, b); }
};

template <class T>
struct Formula<Op::Copysign, T> : Takes<2> {
  template <class V>
  static HWY_INLINE V apply(V magnitude, V sign_source) {
    return hn::CopySign(magnitude, sign_source);
  }
};

namespace {

/// `nextafter` on the codes of floats, read as signed integers: neighbours differ by 1.
template <std::uint64_t infinity>
struct NextCode {
  template <class V>
  static HWY_INLINE V apply(V x, V target) {
    const V zero = splat<V>(0);
    const V one = splat<V>(1);
    const V sign = splat<V>(hwy::LimitsMin<hn::TFromV<V>>());
    const V magnitude = hn::AndNot(sign, x);
    const V target_magnitude = hn::AndNot(sign, target);
    const auto shrinks = hn::Or(magnitude > target_magnitude, (x ^ target) < zero);
    V next = hn::IfThenElse(shrinks, x - one, x + one);
    next = hn::IfThenElse(magnitude == zero, (target & sign) | one, next);
    const auto has_arrived = hn::Or(x == target, (magnitude | target_magnitude) == zero);
    next = hn::IfThenElse(hn::Or(has_arrived, target_magnitude > splat<V>(infinity)), target, next);
    return hn::IfThenElse(magnitude > splat<V>(infinity), x, next);
  }
};

/// `nextafter` for the storage floats, which arrive as f32. `gaps` holds the distance from 1 to the
/// next value, and the least positive value.
struct NextStoredFloat {
  template <class V>
  static HWY_INLINE V apply(V x, V target, Complex<V> gaps) {
    const V zero = splat<V>(0);
    // Only f8e5m2 has an infinity, which stands where 2^16 would.
    const V magnitude = hn::IfThenElse(hn::IsInf(x), splat<V>(0x1p16), hn::Abs(x));
    const auto shrinks =
        hn::IfThenElse(x < zero, target - x, hn::IfThenElseZero(x > zero, x - target)) > zero;
    // Below a power of 2 the gap is that of the binade beneath.
    const V inside = hn::IfThenElse(shrinks, magnitude * splat<V>(0.99), magnitude);
    const V gap = hn::Max((inside & hn::Inf(hn::DFromV<V>())) * gaps.real, gaps.imag);
    const V next = hn::CopySign(hn::IfThenElse(shrinks, magnitude - gap, magnitude + gap),
                                hn::IfThenElse(x == zero, target, x));
    const auto has_arrived = hn::Or(x == target, hn::IsNaN(target));
    return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenElse(has_arrived, target, next));
  }
};

struct AlgebraMaker {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    if constexpr (op != Op::Nextafter) {
      return FromFormula::make<op, dtype>();
    } else {
      constexpr DType own = capability(op, dtype).output;
      using Code = hwy::SignedFromSize<itemsize(own)>;
      RowKernels kernels{.apply = VectorRow<NextCode<infinity_bits(own)>, Code, Code, Code>::run,
                         .operands = {own, own, DType::C64},
                         .result = own};
      if constexpr (own == DType::F32) {
        kernels.variant = VectorRow<NextStoredFloat, float, float, float, std::complex<float>>::run;
      }
      return kernels;
    }
  }
};

RowKernels algebra_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, AlgebraMaker, family::algebra>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(algebra_kernels, (Op op, DType dtype), (op, dtype))
