// What the kernels make of the CPU that the program is running on.
#pragma once

#include <string>

#include "tenon/capabilities/usage.hpp"

namespace tenon {

struct CpuInfo {
  /// Highway's name for the target that kernels dispatch to: "AVX2", or "AVX3" for AVX-512.
  std::string simd_target;
  /// The kernels that BLIS chose, such as "zen3", or "none" in a build without BLIS.
  std::string blis_configuration;
  /// The dtypes for which kernels use matrix or dot instructions. A fused multiply-add is neither.
  DTypeSet accelerated;

  /// `dtype_usage`, with `Usage::Accelerated` where that holds.
  UsageSet usage(DType dtype) const {
    return dtype_usage(dtype) |
           (accelerated.contains(dtype) ? UsageSet{Usage::Accelerated} : UsageSet{});
  }
};

CpuInfo cpu_info();

}  // namespace tenon
