#include "tenon/cpu_info.hpp"

#include <blis.h>
#include <hwy/targets.h>

namespace tenon {

CpuInfo cpu_info() {
  bli_init();
  // The tile kernel widens every dtype and multiplies lane by lane, so none is accelerated.
  return {.simd_target = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()),
          .blis_configuration = bli_arch_string(bli_arch_query_id()),
          .accelerated = {}};
}

}  // namespace tenon
