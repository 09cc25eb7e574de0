// The formulas of the trigonometric and hyperbolic functions.
#include <cmath>
#include <numbers>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/complex_inl.hpp"
#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/trigonometry_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct Formula<Op::Sin, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return sin(x); }
  static Number scalar(Number x) { return std::sin(x); }
  using Ordinary = Turned<ComplexSinh, true>;
};

template <class T>
struct Formula<Op::Cos, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return cos(x); }
  static Number scalar(Number x) { return std::cos(x); }
  using Ordinary = Turned<ComplexCosh, false>;
};

template <class T>
struct Formula<Op::Tan, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return tan(x); }
  static Number scalar(Number x) { return std::tan(x); }
  using Ordinary = Turned<ComplexTanh, true>;
};

template <class T>
struct Formula<Op::Asin, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return hn::Asin(hn::DFromV<V>(), x);
  }
  static Number scalar(Number x) { return std::asin(x); }
};

template <class T>
struct Formula<Op::Acos, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return hn::Acos(hn::DFromV<V>(), x);
  }
  static Number scalar(Number x) { return std::acos(x); }
};

template <class T>
struct Formula<Op::Atan, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return atan(x); }
  static Number scalar(Number x) { return std::atan(x); }
};

template <class T>
struct Formula<Op::Atan2, T> : Takes<2> {
  static HWY_INLINE auto apply(auto y, auto x) { return atan2(y, x); }
};

template <class T>
struct Formula<Op::Angle, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return hn::IfThenElse(hn::IsNaN(x), x,
                          hn::IfThenElseZero(hn::IsNegative(x), splat<V>(std::numbers::pi)));
  }
  template <class V>
  static HWY_INLINE V apply(Complex<V> x) {
    return atan2(x.imag, x.real);
  }
};

template <class T>
struct Formula<Op::Sinh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return sinh(x); }
  static Number scalar(Number x) { return std::sinh(x); }
  using Ordinary = ComplexSinh;
};

template <class T>
struct Formula<Op::Cosh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return cosh(x); }
  static Number scalar(Number x) { return std::cosh(x); }
  using Ordinary = ComplexCosh;
};

template <class T>
struct Formula<Op::Tanh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return tanh(x); }
  static Number scalar(Number x) { return std::tanh(x); }
  using Ordinary = ComplexTanh;
};

template <class T>
struct Formula<Op::Asinh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return asinh(x); }
  static Number scalar(Number x) { return std::asinh(x); }
};

template <class T>
struct Formula<Op::Acosh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return acosh(x); }
  static Number scalar(Number x) { return std::acosh(x); }
};

template <class T>
struct Formula<Op::Atanh, T> : Takes<1> {
  static HWY_INLINE auto apply(auto x) { return atanh(x); }
  static Number scalar(Number x) { return std::atanh(x); }
};

namespace {

RowKernels trigonometry_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::trigonometry>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(trigonometry_kernels, (Op op, DType dtype), (op, dtype))
