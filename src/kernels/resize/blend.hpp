// The row kernels of resizing.
#pragma once

#include <cstdint>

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

}  // namespace tenon::kernels
