// The kernels that resize f32 lines where each output reads one or two inputs along each axis.
#pragma once

#include <vector>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// An entry for each output along an axis, and `blend_overrun` copies of the last. An output with
/// one source takes half of it twice, so that no weight of 0 meets an infinity.
struct PairAxis {
  int64_t input = 1;
  int64_t output = 1;
  // In floats.
  int64_t input_pitch = 0;
  int64_t output_pitch = 0;
  std::vector<std::int32_t> first = {0};
  std::vector<std::int32_t> second = {0};
  std::vector<float> first_weights = {0.5};
  std::vector<float> second_weights = {0.5};
  /// Whether neighbouring outputs have the same sources or the next ones, as where an axis grows.
  bool is_gentle = true;
};

/// Some output lines of one image, or of one plane.
struct PairLines {
  const PairAxis& down;
  const PairAxis& across;
  const float* input;
  float* output;
  Range lines;
  /// For interleaved channels.
  Range pixels = {};
  int64_t channels = 1;
  /// For a plane: room for two output lines, `scratch_pitch` floats apart.
  float* scratch = nullptr;
  int64_t scratch_pitch = 0;
};

struct PairKernels {
  /// NHWC: the channels of a pixel are contiguous.
  void (*interleaved)(const PairLines& lines);
  /// NCHW: the pixels of a line are contiguous.
  void (*planar)(const PairLines& lines);
};

/// Those that pick copy the bits of the first source.
PairKernels pair_kernels(bool picks);

}  // namespace tenon::kernels
