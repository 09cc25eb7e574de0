// Products and convolutions of f32 that round their operands to bf16 or int8, and sum in f32.
#pragma once

#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/scaled_int8.hpp"

namespace tenon::kernels {

/// How the channels of a pixel, or the elements of a left row, are cut into segments of one size.
/// The last is filled up with zeros.
struct LoweredFormat {
  /// For bf16 or i8. Nothing where the CPU multiplies that no faster than f32.
  static std::optional<LoweredFormat> of(DType dtype, int64_t channels);

  bool is_int8() const { return quantize_rows != nullptr; }
  int64_t padded_channels() const { return segments * segment; }
  /// Of a segment of the left operand.
  std::ptrdiff_t segment_bytes() const {
    return (segment * pitch_of(config.left)) + (is_int8() ? int64_t{sizeof(SegmentScale)} : 0);
  }

  GemmConfig config;
  int64_t segment;
  int64_t segments;
  decltype(ScaledInt8Kernels::quantize_rows) quantize_rows = nullptr;
};

/// Weights that have been rounded. The rows of the matrix are the taps and, within each, the padded
/// channels.
struct LoweredMatrix {
  Layout layout;
  const std::byte* data;
  /// For int8, contiguous: a row for each segment.
  const float* scales = nullptr;
  const float* code_sums = nullptr;
};

/// For a matrix product, or a convolution of one group.
std::shared_ptr<const PackedWeights> lowered_weights(const LoweredFormat& format,
                                                     const LoweredMatrix& matrix,
                                                     ThreadPool& threads);

/// The left operand of those. It rounds each element once, into the workspace.
std::unique_ptr<LeftOperand> lowered_rows(const LoweredFormat& format, const Product& product);

}  // namespace tenon::kernels
