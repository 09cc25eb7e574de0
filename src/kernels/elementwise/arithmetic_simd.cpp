// The formulas of arithmetic.
#include <cmath>
#include <complex>

#include "kernels/elementwise/division_inl.hpp"
#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/complex_inl.hpp"
#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/power_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Squares and multiplies, until the exponents of all lanes are used up.
template <class V>
HWY_INLINE V integer_power(V base, V exponent) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  V result = one;
  if constexpr (hwy::IsSigned<hn::TFromV<V>>()) {
    // Under a negative exponent only 1 and -1 do not truncate to 0, and only its parity matters.
    const auto is_negative = exponent < zero;
    result = hn::IfThenZeroElse(hn::AndNot(hn::Abs(base) == one, is_negative), one);
    exponent = hn::IfThenElse(is_negative, exponent & one, exponent);
  }
  while (!hn::AllTrue(hn::DFromV<V>(), exponent == zero)) {
    result = hn::IfThenElse((exponent & one) == one, result * base, result);
    base = base * base;
    exponent = hn::ShiftRight<1>(exponent);
  }
  return result;
}

/// Small whole exponents multiply out, which keeps exact what can be: i squared is -1. The exponent
/// magnifies every rounding, so the work is done in more precision than c128 has.
std::complex<long double> complex_power(std::complex<long double> base,
                                        std::complex<long double> exponent) {
  const long double count = std::abs(exponent.real());
  if (exponent.imag() != 0 || count > 64 || count != std::trunc(count)) {
    return base == 0.0L && exponent.real() > 0 ? 0 : std::pow(base, exponent);
  }
  std::complex<long double> result = 1;
  for (auto rest = static_cast<unsigned>(count); rest != 0; rest /= 2, base *= base) {
    if (rest % 2 != 0) result *= base;
  }
  return exponent.real() < 0 ? 1.0L / result : result;
}

/// An infinite part outweighs a finite one. Scaling keeps the magnitude in the normal range.
Number complex_sign(Number x) {
  if (x == 0.0) return x;
  if (std::isinf(x.real()) && !std::isinf(x.imag())) return std::copysign(1.0, x.real());
  if (std::isinf(x.imag()) && !std::isinf(x.real())) return {0, std::copysign(1.0, x.imag())};
  const Number scaled = x / std::max(std::abs(x.real()), std::abs(x.imag()));
  return scaled / std::abs(scaled);
}

}  // namespace

template <class T>
struct Formula<Op::Add, T> : Takes<2, Sign::Ignored> {
  static HWY_INLINE auto apply(auto a, auto b) { return std::is_same_v<T, bool> ? a | b : a + b; }
  using Interleaved = Formula<Op::Add, Lane<T>>;
};

template <class T>
struct Formula<Op::Sub, T> : Takes<2, Sign::Ignored> {
  static HWY_INLINE auto apply(auto a, auto b) { return a - b; }
  using Interleaved = Formula<Op::Sub, Lane<T>>;
};

template <class T>
struct Formula<Op::Mul, T> : Takes<2, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (std::is_same_v<T, bool>) {
      return a & b;
    } else if constexpr (sizeof(T) == 1 && HWY_ARCH_X86) {
      // Highway's blend of the odd and even bytes takes twice as long.
      const hn::RepartitionToWide<hn::DFromV<V>> words;
      const auto low = hn::Set(words, 0xff);
      const auto x = hn::BitCast(words, a);
      const auto y = hn::BitCast(words, b);
      return hn::BitCast(hn::DFromV<V>(),
                         ((x * y) & low) | (hn::ShiftRight<8>(x) * hn::AndNot(low, y)));
    } else {
      return a * b;
    }
  }
  struct Interleaved {
    static HWY_INLINE auto apply(auto a, auto b) { return interleaved_product(a, b); }
  };
};

template <class T>
struct Formula<Op::Div, T> : Division {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      return truncated_quotient(a, b);
    } else {
      return a / b;
    }
  }
  static Number scalar(Number a, Number b) { return a / b; }
  using Ordinary = ComplexQuotient;
};

template <class T>
struct Formula<Op::Rem, T> : Division {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      return a - (truncated_quotient(a, b) * b);
    } else {
      return from_float_division<Formula>(a, b);
    }
  }
  template <class V>
  static HWY_INLINE V from_parts(FloatDivision<V> parts, V a, V /*b*/) {
    return hn::CopySign(parts.rest, a);
  }
  static T exact(T a, T b) { return std::fmod(a, b); }
};

template <class T>
struct Formula<Op::Mod, T> : Division {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      const V rest = Formula<Op::Rem, T>::apply(a, b);
      return hn::IfThenElse(was_rounded_up(rest, b), rest + b, rest);
    } else {
      return from_float_division<Formula>(a, b);
    }
  }
  template <class V>
  static HWY_INLINE V from_parts(FloatDivision<V> parts, V /*a*/, V b) {
    return hn::CopySign(hn::IfThenElse(parts.floors_outward, hn::Abs(b) - parts.rest, parts.rest),
                        b);
  }
  static T exact(T a, T b) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T(0), b);
    return (rest < 0) == (b < 0) ? rest : rest + b;
  }
};

template <class T>
struct Formula<Op::Pow, T> : Takes<2> {
  static constexpr std::string_view undefined_message = "integer 0 raised to a negative power";

  struct Undefined {
    template <class V>
    static HWY_INLINE auto apply(V base, V exponent) {
      return to_bools<V>(hn::And(base == splat<V>(0), exponent < splat<V>(0)));
    }
  };

  template <class V>
  static HWY_INLINE V apply(V base, V exponent) {
    if constexpr (std::is_integral_v<T>) {
      return integer_power(base, exponent);
    } else {
      return pow(base, exponent);
    }
  }
  static Number scalar(Number base, Number exponent) {
    return Number(complex_power(base, exponent));
  }
};

template <class T>
struct Formula<Op::Neg, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return splat<V>(0) - x;
    } else {
      return hn::Neg(x);
    }
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x) {
    return {hn::Neg(x.real), hn::Neg(x.imag)};
  }

  using Variant = Unchanged;
};

template <class T>
struct Formula<Op::Conj, T> : Takes<1, Sign::Ignored> {
  static HWY_INLINE auto apply(auto x) { return x; }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x) {
    return {x.real, hn::Neg(x.imag)};
  }
};

template <class T>
struct Formula<Op::Abs, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_unsigned_v<T>) {
      return x;
    } else {
      return hn::Abs(x);
    }
  }
  template <class V>
  static HWY_INLINE V apply(Complex<V> x) {
    return hypot(x.real, x.imag);
  }
};

template <class T>
struct Formula<Op::Sign, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    const V zero = splat<V>(0);
    return hn::IfThenElse(x > zero, splat<V>(1), hn::IfThenElse(x < zero, splat<V>(-1), x));
  }
  static Number scalar(Number x) { return complex_sign(x); }
};

namespace {

RowKernels arithmetic_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::arithmetic>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(arithmetic_kernels, (Op op, DType dtype), (op, dtype))
