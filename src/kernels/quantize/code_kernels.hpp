// The kernels that multiply by packed integer codes.
#pragma once

#include <array>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// The numbers that 4-bit codes stand for, before their scale, where those are not evenly spaced.
using Codebook = std::array<float, 16>;

/// A matrix is cut into groups of as many columns as a vector has 32-bit lanes. A group is a
/// sequence of records, one for each block of depth. A record holds vectors of words, each word
/// with the next unsigned codes of one column; then a scale for each column; then perhaps a byte
/// for each zero point.
struct RecordFormat {
  int bits = 0;
  int64_t lanes = 0;
  /// A power of two from 16 to `largest_block`.
  int64_t block = 0;
  /// Of a group.
  int64_t blocks = 0;
  DType scale_dtype = DType::F32;
  bool has_zero_points = false;
  /// What stands in for them.
  float zero = 0;
  /// If it is set, there are no zero points.
  const Codebook* codebook = nullptr;

  static constexpr int64_t largest_block = 256;

  int64_t words() const { return block * bits / 32; }
  std::ptrdiff_t scales_offset() const { return words() * lanes * 4; }
  std::ptrdiff_t zeros_offset() const { return scales_offset() + (lanes * pitch_of(scale_dtype)); }
  std::ptrdiff_t record_bytes() const { return zeros_offset() + (has_zero_points ? lanes : 0); }
  std::ptrdiff_t group_bytes() const { return blocks * record_bytes(); }
};

/// Neighbouring groups, from some record of the first on.
struct Groups {
  RecordFormat format;
  const std::byte* records;
  int64_t count;
};

struct FloatCodeKernels {
  int64_t lanes;
  /// Decodes that many blocks of each group into the f32 rows of `tile`.
  void (*decode)(const Groups& groups, int64_t blocks, const Block& tile);
  /// `left` is padded with zeros to whole blocks.
  void (*multiply_row)(const Groups& groups, const float* left, float* sums);
};

FloatCodeKernels float_code_kernels(int bits);
FloatCodeKernels codebook_kernels();
/// Replaces codes, which are held as f32, by what they stand for.
void look_up_codes(const Codebook& codebook, float* values, int64_t count);

/// A block of the left operand, once it is rounded to bytes.
struct RoundedBlock {
  float scale;
  /// Of its bytes.
  float sum;
};

/// Rows of whole blocks, without gaps.
struct RoundedRows {
  std::int8_t* bytes;
  RoundedBlock* blocks;

  RoundedRows from(const RecordFormat& format, int64_t row, int64_t block = 0) const {
    const int64_t first = (row * format.blocks) + block;
    return {bytes + (first * format.block), blocks + first};
  }
};

struct IntegerCodeKernels {
  int64_t lanes;
  /// Rounds that many blocks, and puts their bytes in the order in which words give up their codes.
  void (*round)(const RecordFormat& format, const float* values, int64_t blocks,
                const RoundedRows& rounded);
  void (*multiply)(const Groups& groups, const RoundedRows& left, int64_t rows, const Block& sums);
};

IntegerCodeKernels integer_code_kernels(int bits);

}  // namespace tenon::kernels
