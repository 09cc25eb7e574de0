// The formulas of the activations.
#include <numbers>

#include "kernels/elementwise/formulas.hpp"
#include "kernels/elementwise/fused_activation.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/extended_inl.hpp"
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
  static HWY_INLINE auto apply(auto x) { return sigmoid(x); }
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
  static HWY_INLINE auto apply(auto x) { return gelu(x); }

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
  static HWY_INLINE auto apply(auto x) { return gated(x, x); }
};

template <class T>
struct Formula<Op::Softplus, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return logaddexp(x, splat<V>(0));
  }
};

namespace {

RowKernels activation_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, FromFormula, family::activation>(op, dtype);
}

// The faster forms that f32 models use.

using V = hn::Vec<hn::ScalableTag<float>>;

/// `x / (1 + 2 ^ exponent)`
HWY_INLINE V damped(V x, V exponent) {
  const V divisor = splat<V>(1) + power_of_two(hn::Clamp(exponent, splat<V>(-64), splat<V>(64)));
  return hn::IfThenZeroElse(exponent > splat<V>(64), x) / divisor;
}

struct Gelu {
  /// The polynomial is a minimax fit of the logarithm of the normal distribution's tail, up to 9.
  static HWY_INLINE V apply(V x) {
    const V magnitude = hn::Abs(x);
    const V near = hn::IfThenZeroElse(magnitude > splat<V>(9), magnitude);
    const V tail = power_of_two(polynomial(near, -1, -1.15111925, -0.459071097, -0.05292142,
                                           0.00765449418, -0.000554890206, -3.11867575e-05,
                                           1.1069527e-05, -9.48202227e-07, 2.88396935e-08));
    return hn::NegMulAdd(near, tail, hn::IfThenZeroElse(x < splat<V>(0), x));
  }
};

struct TanhGelu {
  /// `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`.
  static HWY_INLINE V apply(V x) {
    constexpr double slope =
        -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::numbers::log2e;
    return damped(x, x * polynomial(x * x, slope, slope * 0.044715));
  }
};

struct Silu {
  static HWY_INLINE V apply(V x) { return damped(x, x * splat<V>(-std::numbers::log2e)); }
};

struct HardSwish {
  static HWY_INLINE V apply(V x) {
    return hn::Clamp(x + splat<V>(3), splat<V>(0), splat<V>(6)) * splat<V>(1.0 / 6) * x;
  }
};

RowKernel activation_row_kernel(ActivationKind kind) {
  return kernel_for<RowKernel, Op::Sigmoid, DType::F32>([&]() -> RowKernel {
    switch (kind) {
      case ActivationKind::Gelu: return VectorRow<Gelu, float, float>::run;
      case ActivationKind::TanhGelu: return VectorRow<TanhGelu, float, float>::run;
      case ActivationKind::Silu: return VectorRow<Silu, float, float>::run;
      case ActivationKind::HardSwish: return VectorRow<HardSwish, float, float>::run;
      case ActivationKind::Sigmoid: return row_kernels(Op::Sigmoid, DType::F32).apply;
      default: return row_kernels(Op::Tanh, DType::F32).apply;
    }
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(activation_kernels, (Op op, DType dtype), (op, dtype))
TENON_EXPORT(activation_row_kernel, (ActivationKind kind), (kind))
