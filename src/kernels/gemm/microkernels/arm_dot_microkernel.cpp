// The int8 microkernel for Arm's dot product extension. Highway has it only in a target that needs
// bf16 too, which Cortex-A55, Cortex-A76 and Neoverse N1 lack.
#include "kernels/gemm/scaled_int8.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

#include "kernels/gemm/microkernels/scaled_int8_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// SDOT takes both operands as i8.
struct ArmDot {
  using Left = std::int8_t;

  template <class Sum, class Bytes>
  static HWY_INLINE Sum add(Sum sum, Bytes left, Bytes right) {
    asm(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(left.raw), "w"(right.raw));
    return sum;
  }
};

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

std::optional<tenon::kernels::GemmConfig> tenon::kernels::arm_dot_gemm_config() {
#if defined(__aarch64__) && defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    return HWY_NAMESPACE::Int8Rule<HWY_NAMESPACE::ArmDot>::config("int8_sdot");
#endif
  return std::nullopt;
}

std::optional<tenon::kernels::ScaledInt8Kernels> tenon::kernels::arm_dot_scaled_int8_kernels() {
#if defined(__aarch64__) && defined(__linux__)
  if (arm_dot_gemm_config())
    return HWY_NAMESPACE::ScaledInt8Rule<HWY_NAMESPACE::ArmDot>::kernels("scaled_int8_sdot");
#endif
  return std::nullopt;
}
