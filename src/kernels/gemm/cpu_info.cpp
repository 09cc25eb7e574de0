#include "tenon/cpu_info.hpp"

#include <hwy/targets.h>

#include "core/execution/table.hpp"
#include "kernels/gemm/blis.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon {

CpuInfo cpu_info() {
  // Dispatch takes the lowest bit, and the baseline where Highway offers nothing better.
  const std::int64_t targets = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  CpuInfo found{.simd_target = hwy::TargetName(targets & -targets),
                .blis_configuration = "none",
                .accelerated = {}};
  if constexpr (build_selection.has_blis) found.blis_configuration = kernels::blis_configuration();
  const auto has_product = [](DType dtype) {
    return !detail::table_row(Op::DotGeneral, dtype).is_left_out;
  };
  if (has_product(DType::BF16) && kernels::has_bf16_dots()) found.accelerated.insert(DType::BF16);
  if (has_product(DType::I8) && kernels::int8_gemm_config().kr == 4)
    found.accelerated = found.accelerated | DTypeSet{DType::I8, DType::U8};
  return found;
}

}  // namespace tenon
