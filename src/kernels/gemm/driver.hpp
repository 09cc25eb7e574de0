// Drives the tile kernel over a whole product.
#pragma once

#include <memory>

#include "kernels/gemm/microkernel.hpp"
#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// Of a block.
inline constexpr int64_t most_depth = 384;
/// Segments are at least this deep, unless there is only one.
inline constexpr int64_t least_segment_depth = 8;

/// Scratch for `LeftOperand::gather`.
struct LeftScratch {
  const std::byte** pointers;
  /// Room for the whole region and one more row, in the accumulator's dtype.
  std::byte* tile;
};

/// Shows the tile kernel the rows of a left operand.
class LeftOperand {
 public:
  LeftOperand() = default;
  LeftOperand(const LeftOperand&) = delete;
  LeftOperand& operator=(const LeftOperand&) = delete;
  virtual ~LeftOperand() = default;

  virtual int64_t depth() const = 0;
  /// The block of depth that starts at `first`: at most `limit`, and chosen by shape alone.
  virtual Range depth_block(int64_t first, int64_t limit) const = 0;
  /// The columns of `region` are a block of depth.
  virtual LeftRows gather(const std::byte* base, int64_t batch, const Region& region,
                          const LeftScratch& scratch) const = 0;
};

/// The dtype in which the left operand must show its rows.
DType left_dtype(const Product& product);

StepPointer prepare_tile_product(std::unique_ptr<LeftOperand> left, const Product& product);

}  // namespace tenon::kernels
