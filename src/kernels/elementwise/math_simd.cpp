// The formulas of the math functions.
#include <cmath>
#include <numbers>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/complex_inl.hpp"
#include "kernels/simd/extended_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

Number complex_expm1(Number z) {
  if (!(std::abs(z.real()) < 1) || !std::isfinite(z.imag())) return std::exp(z) - 1.0;
  const double half_sine = std::sin(z.imag() / 2);
  return {(std::expm1(z.real()) * std::cos(z.imag())) - (2 * half_sine * half_sine),
          std::exp(z.real()) * std::sin(z.imag())};
}

Number complex_log1p(Number z) {
  if (!(std::abs(z) < 0.5)) return std::log(1.0 + z);
  const double norm_less_one = (z.real() * (2 + z.real())) + (z.imag() * z.imag());
  return {std::log1p(norm_less_one) / 2, std::atan2(z.imag(), 1 + z.real())};
}

}  // namespace

template <class T>
struct Formula<Op::Exp, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return exp(x); }
  static Number scalar(Number x) { return std::exp(x); }
  using Ordinary = ComplexExp;
};

template <class T>
struct Formula<Op::Expm1, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return expm1(x); }
  static Number scalar(Number x) { return complex_expm1(x); }
};

template <class T>
struct Formula<Op::Log, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return log(x); }
  static Number scalar(Number x) { return std::log(x); }
  using Ordinary = ComplexLog;
};

template <class T>
struct Formula<Op::Log1p, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return log1p(x); }
  static Number scalar(Number x) { return complex_log1p(x); }
};

template <class T>
struct Formula<Op::Log2, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return log<Base2>(x); }
  static Number scalar(Number x) { return std::log(x) / std::numbers::ln2; }
};

template <class T>
struct Formula<Op::Log10, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return log<Base10>(x); }
  static Number scalar(Number x) { return std::log10(x); }
};

template <class T>
struct Formula<Op::Logaddexp, T> : Takes<2> {
  static HWY_INLINE auto apply(auto a, auto b) { return logaddexp(a, b); }
};

template <class T>
struct Formula<Op::Sqrt, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return hn::Sqrt(x); }
  static Number scalar(Number x) { return std::sqrt(x); }
  using Ordinary = ComplexSqrt;
};

template <class T>
struct Formula<Op::Rsqrt, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return splat<V>(1) / hn::Sqrt(x);
  }
  static Number scalar(Number x) { return 1.0 / std::sqrt(x); }
};

template <class T>
struct Formula<Op::Erf, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (is_single<V>) {
      return erf(x);
    } else {
      return double_erf(x);
    }
  }
};

namespace {

RowKernels math_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::math>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(math_kernels, (Op op, DType dtype), (op, dtype))
