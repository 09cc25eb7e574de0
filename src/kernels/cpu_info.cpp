#include "tenon/cpu_info.hpp"

#include <blis.h>
#include <hwy/targets.h>

#include "kernels/product/tile.hpp"

namespace tenon {

CpuInfo cpu_info() {
  bli_init();
  return {.simd_target = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()),
          .blis_configuration = bli_arch_string(bli_arch_query_id()),
          .accelerated = kernels::has_bf16_dots() ? DTypeSet{DType::BF16} : DTypeSet()};
}

}  // namespace tenon
