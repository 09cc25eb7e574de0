// The register tile for exact products of bytes. It takes the left operand as u8 and the right one
// as i8. An operand of the other sign is moved by 128 on its way in, and so is its zero point.
#pragma once

#include "kernels/gemm/byte_finish.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// Segments of depth are padded to a multiple of this, with weights of zero.
inline constexpr int64_t byte_depth_granule = 4;
/// Flipping this bit of a byte moves it by 128, from i8 to u8 or back.
inline constexpr std::uint8_t sign_bit = 0x80;

/// Rows of contiguous bytes, and the bits to flip in each byte.
struct ByteRows {
  ConstBlock block;
  int64_t rows;
  int64_t columns;
  std::uint8_t flip;
};

/// `earlier + left * panel`, where the blocks hold i32 and are one panel wide.
struct ByteStrip {
  /// Its segments are read up to the next granule.
  LeftRows left;
  /// Each row holds one step of depth.
  ConstBlock panel;
  PrefetchRange upcoming = {};
  int64_t columns = 0;
  /// Null `data` for none.
  ConstBlock earlier = {};
  /// Takes the sums, a few rows at a time. If it is null they go to `out`, which may be `earlier`.
  const ByteFinish* finish = nullptr;
  Block out = {};
};

struct ByteTileKernel {
  /// The width of a panel, and the multiples in which it is read.
  int64_t columns;
  int64_t lanes;
  /// The depth whose weights lie side by side in a panel: 4 for dot instructions, and otherwise 2.
  int64_t step;
  /// What the left rows are read in: u8 for dot instructions, and otherwise i16.
  DType operand;

  void (*multiply)(const ByteStrip& strip);
  /// Brings left rows into the operand's dtype.
  void (*stage)(const ByteRows& source, const Block& out);
  /// Makes rows of a panel from whole vectors of the right operand, and adds up its columns.
  void (*interleave)(const ByteRows& source, const Block& panel, std::int32_t* sums);
  /// Adds the elements of each row to its sum.
  void (*sum_rows)(const LeftRows& left, std::int32_t* sums);

  bool has_dots() const { return operand == DType::U8; }
};

ByteTileKernel byte_tile_kernel();

}  // namespace tenon::kernels
