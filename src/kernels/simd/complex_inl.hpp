// Functions of complex f64 vectors, for the operands that are neither special nor extreme. Each has
// `apply`, and `holds` for where that is right. Compiled once per target.
#if defined(TENON_COMPLEX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_COMPLEX_INL
#undef TENON_COMPLEX_INL
#else
#define TENON_COMPLEX_INL
#endif

#include "kernels/simd/trigonometry_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Of complex numbers whose parts alternate in the lanes.
template <class V>
HWY_INLINE V interleaved_product(V x, V y) {
  return hn::AddSub(x * hn::DupEven(y), hn::Reverse2(hn::DFromV<V>(), x) * hn::DupOdd(y));
}

/// Whether products of its parts stay far from overflow, and its square from underflow.
template <class V>
HWY_INLINE auto is_moderate(Complex<V> z) {
  const V size = hn::Abs(z.real) + hn::Abs(z.imag);
  return hn::And(size > splat<V>(0x1p-450), size < splat<V>(0x1p450));
}

/// The functions that grow with the real part, and repeat with the imaginary one.
struct Periodic {
  template <class V>
  static HWY_INLINE auto holds(Complex<V> z) {
    return hn::AndNot(is_hard_angle(z.imag, reduce_angle(z.imag).high),
                      hn::Abs(z.real) < splat<V>(300));
  }
};

struct ComplexExp : Periodic {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const SplitExponential<V> parts = split_exponential(z.real);
    const V length = parts.scaled(parts.excess + splat<V>(1));
    const Complex<V> turn = turn_by(z.imag);
    return {length * turn.real, length * turn.imag};
  }
};

template <class V>
struct Hyperbolic {
  V cosh;
  V sinh;
};

/// For the real parts that `Periodic` allows.
template <class V>
HWY_INLINE Hyperbolic<V> hyperbolic_of(V x) {
  const SplitExponential<V> parts = split_exponential(hn::Abs(x));
  const V rising = parts.scaled(hn::MulAdd(parts.excess, splat<V>(0.5), splat<V>(0.5)));
  const V falling = splat<V>(0.25) / rising;
  const V small = hn::MulAdd(x * (x * x), sinh_excess(x * x), x);
  return {
      .cosh = rising + falling,
      .sinh = hn::IfThenElse(hn::Abs(x) < splat<V>(1), small, hn::CopySign(rising - falling, x))};
}

template <bool is_sine>
struct ComplexHyperbolic : Periodic {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const auto [cosh, sinh] = hyperbolic_of(z.real);
    const Complex<V> turn = turn_by(z.imag);
    return {(is_sine ? sinh : cosh) * turn.real, (is_sine ? cosh : sinh) * turn.imag};
  }
};
using ComplexSinh = ComplexHyperbolic<true>;
using ComplexCosh = ComplexHyperbolic<false>;

struct ComplexTanh : Periodic {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const Hyperbolic<V> growth = hyperbolic_of(z.real);
    const Complex<V> turn = turn_by(z.imag);
    const V square = turn.real * turn.real;
    const V norm = hn::MulAdd(growth.sinh, growth.sinh, square);
    // Far from the imaginary axis, the real part is best known by its distance from 1.
    const V size = hn::Abs(growth.sinh);
    const auto is_far = size > splat<V>(1);
    const V excess = size / (size + growth.cosh) - square;
    const V ratio = hn::IfThenElse(is_far, excess, size * growth.cosh) / norm;
    return {hn::CopySign(ratio + hn::IfThenElseZero(is_far, splat<V>(1)), z.real),
            turn.imag * turn.real / norm};
  }
};

/// `Function` of `i z`, and that times `-i` if the function is odd.
template <class Function, bool is_odd>
struct Turned {
  template <class V>
  static HWY_INLINE auto holds(Complex<V> z) {
    return Function::holds(Complex<V>{z.imag, z.real});
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const Complex<V> result = Function::apply(Complex<V>{hn::Neg(z.imag), z.real});
    return is_odd ? Complex<V>{result.imag, hn::Neg(result.real)} : result;
  }
};

struct Moderate {
  template <class V>
  static HWY_INLINE auto holds(Complex<V> z) {
    return is_moderate(z);
  }
};

struct ComplexLog : Moderate {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const V one = splat<V>(1);
    const V longer = hn::Max(hn::Abs(z.real), hn::Abs(z.imag));
    const V shorter = hn::Min(hn::Abs(z.real), hn::Abs(z.imag));
    const V norm = hn::MulAdd(longer, longer, shorter * shorter);
    // Near the unit circle, this restores what rounding the norm lost.
    const V excess = hn::MulAdd(longer - one, longer + one, shorter * shorter);
    const auto is_near = hn::Abs(excess) < splat<V>(0.5);
    const V lost = hn::IfThenElseZero(is_near, (excess - (norm - one)) / norm);
    return {(hn::Log(hn::DFromV<V>(), norm) + lost) * splat<V>(0.5), atan2(z.imag, z.real)};
  }
};

struct ComplexSqrt : Moderate {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    const V length = hn::Sqrt(hn::MulAdd(z.real, z.real, z.imag * z.imag));
    const V longer = hn::Sqrt((length + hn::Abs(z.real)) * splat<V>(0.5));
    const V shorter = hn::Abs(z.imag) / (longer + longer);
    const auto is_left = z.real < splat<V>(0);
    return {hn::IfThenElse(is_left, shorter, longer),
            hn::CopySign(hn::IfThenElse(is_left, longer, shorter), z.imag)};
  }
};

/// Smith's method, which is exact where dividing by a real number is.
struct ComplexQuotient {
  template <class V>
  static HWY_INLINE auto holds(Complex<V> a, Complex<V> b) {
    const auto is_zero = hn::And(a.real == splat<V>(0), a.imag == splat<V>(0));
    return hn::And(hn::Or(is_moderate(a), is_zero), is_moderate(b));
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> a, Complex<V> b) {
    const auto is_upright = hn::Abs(b.real) < hn::Abs(b.imag);
    const V longer = hn::IfThenElse(is_upright, b.imag, b.real);
    const V shorter = hn::IfThenElse(is_upright, b.real, b.imag);
    const V slope = shorter / longer;
    const V divisor = hn::MulAdd(shorter, slope, longer);
    const V real = hn::IfThenElse(is_upright, hn::MulAdd(a.real, slope, a.imag),
                                  hn::MulAdd(a.imag, slope, a.real));
    // Not fused, so that a number over itself is real more often.
    const V imag = hn::IfThenElse(is_upright, (a.imag * slope) - a.real, a.imag - (a.real * slope));
    return {real / divisor, imag / divisor};
  }
};

struct ComplexReciprocal : Moderate {
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> z) {
    return ComplexQuotient::apply(Complex<V>{splat<V>(1), splat<V>(0)}, z);
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
