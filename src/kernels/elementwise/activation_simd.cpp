// The formulas of the activations.
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/activation_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/gaussian_inl.hpp"
#include "kernels/simd/logarithm_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// `x * sigmoid(gate)`, for a gate that falls at least as fast as `x`.
template <class V>
HWY_INLINE V gated(V x, V gate) {
  const V one = splat<V>(1);
  // Far down, the exponential is kept larger by exp(64), or it would underflow before the product.
  const auto is_far = gate < splat<V>(-64);
  const V decay = exp(hn::IfThenElseZero(is_far, splat<V>(64)) - hn::Abs(gate));
  const V divisor = hn::IfThenElse(is_far, splat<V>(6.2351490808116169e27), one + decay);
  // The bound keeps an infinity from meeting a decay of 0.
  const V falling = hn::Max(x, splat<V>(-1000)) * decay;
  return hn::IfThenElse(gate < splat<V>(0), falling, x) / divisor;
}

}  // namespace

template <class T>
struct Formula<Op::Sigmoid, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return sigmoid(x);
  }
};

template <class T>
struct Formula<Op::LeakyRelu, T> : Takes<2> {
  template <class V>
  static HWY_INLINE V apply(V x, V slope) {
    return hn::IfThenElse(x < splat<V>(0), x * slope, x);
  }
};

template <class T>
struct Formula<Op::Gelu, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return gelu(x);
  }

  /// The tanh form. `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`, which does not cancel.
  struct Variant {
    template <class V>
    static HWY_INLINE V apply(V x) {
      constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      return gated(x, x * polynomial(x * x, slope, slope * 0.044715));
    }
  };
};

template <class T>
struct Formula<Op::Silu, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return gated(x, x);
  }
};

template <class T>
struct Formula<Op::Softplus, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return logaddexp(x, splat<V>(0));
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
