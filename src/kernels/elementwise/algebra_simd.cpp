// The formulas of quotients, squares, lengths, decimals and the parts of numbers.
#include <cmath>
#include <complex>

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

template <class T>
struct Formula<Op::Fma, T> : Takes<3, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V a, V b, V c) {
    if constexpr (std::is_integral_v<T>) {
      return (a * b) + c;
    } else if constexpr (HWY_NATIVE_FMA) {
      return hn::MulAdd(a, b, c);
    } else {
      std::array<std::array<T, hn::MaxLanes(hn::DFromV<V>())>, 3> lanes;
      store(a, lanes[0].data());
      store(b, lanes[1].data());
      store(c, lanes[2].data());
      for (std::size_t lane = 0; lane < lanes[0].size(); ++lane)
        lanes[0][lane] = std::fma(lanes[0][lane], lanes[1][lane], lanes[2][lane]);
      return load(hn::DFromV<V>(), lanes[0].data());
    }
  }
};

/// To a multiple of a power of ten, or of its inverse.
template <bool is_inverse>
struct ToMultiple {
  template <class V>
  static HWY_INLINE V apply(V x, V power) {
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      const V scaled = is_inverse ? x * power : x / power;
      const V whole = hn::Round(scaled);
      const V result =
          hn::IfThenZeroElse(whole == splat<V>(0), is_inverse ? whole / power : whole * power);
      const auto has_fraction = hn::Abs(scaled) < splat<V>(is_single<V> ? 0x1p23 : 0x1p52);
      return hn::IfThenElse(has_fraction, hn::CopySign(result, x), x);
    } else if constexpr (is_inverse) {
      return x;
    } else {
      // A power that the dtype cannot hold comes as 0.
      const V zero = splat<V>(0);
      const V quotient = truncated_quotient(x, hn::Max(power, splat<V>(1)));
      const V rest = x - (quotient * power);
      const V distance = hn::IfThenElse(x < zero, zero - rest, rest) + (quotient & splat<V>(1));
      const V step = hn::IfThenElse(x < zero, zero - power, power);
      return (x - rest) + hn::IfThenElseZero(distance > hn::ShiftRight<1>(power), step);
    }
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x, Complex<V> power) {
    return {apply(x.real, power.real), apply(x.imag, power.real)};
  }
};

template <class T>
struct Formula<Op::RoundDecimals, T> : Takes<2>, ToMultiple<true> {
  using Variant = ToMultiple<false>;
};

template <class T>
struct Formula<Op::Complex, T> : Takes<2> {
  template <class V>
  static HWY_INLINE Complex<V> apply(V real, V imag) {
    return {real, imag};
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
      constexpr DType own = whole_row(op, dtype).output;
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
