// The formulas of the curves.
#include <numbers>

#include "kernels/elementwise/formulas.hpp"
#include "kernels/elementwise/fused_activation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/fused_activation_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/power_of_two_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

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

RowKernel find_kernel(ActivationKind curve) {
  switch (curve) {
    case ActivationKind::Gelu: return VectorRow<Gelu, float, float>::run;
    case ActivationKind::TanhGelu: return VectorRow<TanhGelu, float, float>::run;
    case ActivationKind::Silu: return VectorRow<Silu, float, float>::run;
    case ActivationKind::HardSwish: return VectorRow<HardSwish, float, float>::run;
    case ActivationKind::Sigmoid: return row_kernels(Op::Sigmoid, DType::F32).apply;
    default: return row_kernels(Op::Tanh, DType::F32).apply;
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

RowKernel activation_row_kernel(ActivationKind curve) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(curve);
}

}  // namespace tenon::kernels
#endif
