// The formulas of the activations.
#include <cmath>
#include <complex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/activation_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct Formula<Op::Sigmoid, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return sigmoid(x);
  }
};

namespace {

RowKernels find_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::activation>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);

RowKernels activation_kernels(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(op, dtype);
}

}  // namespace tenon::kernels
#endif
