// The int8 microkernel of each of Highway's targets.
#include "kernels/gemm/scaled_int8.hpp"

// The first of the targets with dot instructions has all that int8 needs.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (TENON_UNUSED_TARGETS | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_NEON_BF16)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/microkernels/int8_microkernel_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/microkernels/scaled_int8_rule_inl.hpp"
#include "kernels/instantiate.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

constexpr bool has_vnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;

/// Without dot instructions it multiplies pairs of i16, whose sum cannot saturate.
struct PortableDot {
  using Left = std::conditional_t<has_vnni, std::uint8_t, std::int16_t>;

  template <class Sum, class Lefts, class Weights>
  static HWY_INLINE Sum add(Sum sum, Lefts left, Weights right) {
    if constexpr (has_vnni) {
      sum = hn::SumOfMulQuadAccumulate(hn::DFromV<Sum>(), left, right, sum);
    } else {
      sum = sum + hn::WidenMulPairwiseAdd(hn::DFromV<Sum>(), left, right);
    }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2 && HWY_COMPILER_GCC
    // Integer sums may be regrouped, and the compiler would run out of registers in doing so.
    asm("" : "+v"(sum.raw));
#endif
    return sum;
  }
};

GemmConfig int8_gemm_config() {
  return kernel_for<GemmConfig, Op::DotGeneral, DType::I8>([&]() -> GemmConfig {
    return arm_dot_gemm_config().value_or(
        Int8Rule<PortableDot>::config(has_vnni ? "int8_vnni" : "int8_pairs"));
  });
}

std::optional<ScaledInt8Kernels> scaled_int8_kernels() {
  return kernel_for<std::optional<ScaledInt8Kernels>, Op::DotGeneral, DType::I8>(
      [&]() -> std::optional<ScaledInt8Kernels> {
#if HWY_ARCH_X86
        return ScaledInt8Rule<PortableDot>::kernels(has_vnni ? "scaled_int8_vnni"
                                                             : "scaled_int8_pairs");
#else
        return arm_dot_scaled_int8_kernels();
#endif
      });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(int8_gemm_config, (), ())
TENON_EXPORT(scaled_int8_kernels, (), ())
