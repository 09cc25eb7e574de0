// Products of floats on the int8 instructions. Each segment of depth has a scale for each row and
// one for each column, so an outlier coarsens only its own segment. A segment is summed exactly.
#pragma once

#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// It follows the codes of a segment of a left row, which stand for `(code - zero_point) * scale`.
struct SegmentScale {
  /// NaN unless the whole segment is finite.
  float scale;
  float zero_point;
};

/// The format of a panel: f32 in whole vectors, with a row for each of its segments.
struct PanelScales {
  ConstBlock scales;
  ConstBlock code_sums;
};

struct ScaledInt8Kernels {
  /// A segment is a multiple of this, and so short that its sums are exact in f32.
  static constexpr int64_t granule = 16;
  static constexpr int64_t longest_segment = 128;

  /// It sums in f32, and takes panels that were packed for `int8_gemm_config`.
  GemmConfig config;
  /// Quantizes rows of f32, in segments of that depth. The last is filled up with zeros.
  void (*quantize_rows)(const PackArgs& args, int64_t segment);
};

/// Nothing where the CPU multiplies int8 no faster than f32.
std::optional<ScaledInt8Kernels> scaled_int8_kernels();
std::optional<ScaledInt8Kernels> arm_dot_scaled_int8_kernels();

}  // namespace tenon::kernels
