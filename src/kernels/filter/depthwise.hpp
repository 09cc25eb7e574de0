// The inner loop of a depthwise convolution.
#pragma once

#include "kernels/filter/filter.hpp"

namespace tenon::kernels {

/// How many pixels the kernel takes at a time.
inline constexpr int64_t depthwise_group = 6;

struct DepthwisePixels {
  /// `inputs[tap * round_up(count, depthwise_group) + pixel]`, all of which can be read.
  const float* const* inputs;
  /// `weights[tap * channels + channel]`
  const float* weights;
  int64_t count;
  int64_t taps;
  int64_t channels;
  Finish finish;
};

using DepthwiseKernel = void (*)(const DepthwisePixels& pixels);

DepthwiseKernel depthwise_kernel();

}  // namespace tenon::kernels
