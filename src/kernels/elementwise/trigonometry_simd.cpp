// The formulas of the trigonometric and hyperbolic functions.
#include <cmath>
#include <complex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/trigonometry_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Number = std::complex<double>;

template <class T>
struct Formula<Op::Sin, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return sin(x);
  }
  static Number scalar(Number x) { return std::sin(x); }
};

template <class T>
struct Formula<Op::Cos, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return cos(x);
  }
  static Number scalar(Number x) { return std::cos(x); }
};

template <class T>
struct Formula<Op::Tanh, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return tanh(x);
  }
  static Number scalar(Number x) { return std::tanh(x); }
};

namespace {

RowKernels find_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::trigonometry>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);

RowKernels trigonometry_kernels(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(op, dtype);
}

}  // namespace tenon::kernels
#endif
