// The inner loops of depthwise convolutions.
#pragma once

#include "kernels/conv/pixel_output.hpp"

namespace tenon::kernels {

/// How many pixels the kernel takes at a time.
inline constexpr int64_t depthwise_group = 6;

struct DepthwisePixels {
  /// `inputs[tap * round_up(count, depthwise_group) + pixel]`, all of which can be read.
  const std::byte* const* inputs;
  /// `weights[(tap * members + member) * channels + channel]`
  const float* weights;
  int64_t count;
  int64_t taps;
  int64_t channels;
  /// The channels of a group.
  int64_t members;
  /// In bytes, between the pixels of the output and of the residual.
  int64_t pixel_pitch;
  PixelEpilogue epilogue;
};

using DepthwiseKernel = void (*)(const DepthwisePixels& pixels);

/// Null unless whole groups fill a vector.
DepthwiseKernel depthwise_kernel(DType dtype, int64_t members);

/// One line of outputs, for one channel in each group.
struct DepthwiseLine {
  /// The input line for each line of taps, or null where that is padding.
  const std::byte* const* inputs;
  const float* weights;
  int64_t tap_lines;
  int64_t channels;
  const WindowAxis& axis;
  /// Along the axis.
  Range outputs;
  PixelEpilogue epilogue;
};

/// It loads each input once for all the windows that share it.
using SlidingKernel = void (*)(const DepthwiseLine& line);

/// Null unless the axis has one of the usual kernels and strides.
SlidingKernel sliding_kernel(DType dtype, const WindowAxis& axis);

/// As `depthwise_filter`, for a phase of a transposed convolution. Its image is NHWC already, and
/// the pixels of its output may lie apart.
PackedFilter depthwise_phase(const Filter& filter);

}  // namespace tenon::kernels
