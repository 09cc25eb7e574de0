#include "tenon/cpu_info.hpp"

#include <hwy/targets.h>

#include "kernels/gemm/blis.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon {

CpuInfo cpu_info() {
  const DTypeSet halves = kernels::has_bf16_dots() ? DTypeSet{DType::BF16} : DTypeSet();
  const DTypeSet bytes =
      kernels::int8_gemm_config().kr == 4 ? DTypeSet{DType::I8, DType::U8} : DTypeSet();
  // Dispatch takes the lowest bit, and the baseline where Highway offers nothing better.
  const std::int64_t targets = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  return {.simd_target = hwy::TargetName(targets & -targets),
          .blis_configuration = kernels::blis_configuration(),
          .accelerated = halves | bytes};
}

}  // namespace tenon
