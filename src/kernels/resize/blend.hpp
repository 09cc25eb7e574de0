// The row kernels of resizing.
#pragma once

#include <cstdint>
#include <vector>

#include "core/value_range.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Tables end with room for this many more entries, which a vector may read.
inline constexpr int64_t blend_overrun = 16;

/// `count` results, each the sum of `taps` weighted sources. Tap `t` of result `i` is the entry
/// `t * tap_pitch + i` of both tables.
struct Blend {
  /// Signed integers as wide as the elements.
  const std::byte* indices;
  const std::byte* weights;
  int64_t tap_pitch;
  int64_t taps;
  int64_t count;
};

/// A source of weight 0 is left out, even if it is infinite.
struct BlendKernels {
  /// What they compute in. Kernels that only pick their sources take unsigned integers.
  DType dtype = DType::F32;
  /// The sources are the `size` contiguous elements of a line.
  void (*elements)(const Blend& blend, const std::byte* line, int64_t size,
                   std::byte* out) = nullptr;
  /// The sources are rows of `width` contiguous elements.
  void (*rows)(const Blend& blend, ConstBlock source, int64_t width, Block out) = nullptr;
  /// `sums = weight * line + addend`, where `addend` may be null or `sums`.
  void (*add)(const std::byte* line, double weight, const std::byte* addend, std::byte* sums,
              int64_t count) = nullptr;
  /// To whole numbers within the bounds, in place.
  void (*round)(std::byte* line, int64_t count, ValueRange bounds) = nullptr;
};

struct ResizeKernels {
  BlendKernels picking;
  BlendKernels weighing;
};

ResizeKernels resize_kernels(DType dtype);

// The kernels below resize f32 lines where each output reads one or two inputs along each axis.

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
