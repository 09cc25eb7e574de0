// The right operand of an 8-bit product, laid out for its tile.
#pragma once

#include "core/memory/weight_memory.hpp"
#include "core/parallel/thread_pool.hpp"
#include "kernels/gemm/byte_tile.hpp"
#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// Whole segments of depth, or part of one.
struct DepthBlock {
  Range segments;
  Range within;

  int64_t padded() const { return segments.count * round_up(within.count, byte_depth_granule); }
};

/// The depth of a product, as pieces that are contiguous in the left operand.
class Depth {
 public:
  /// Of a block, with its padding.
  static constexpr int64_t most = 576;

  Depth(int64_t segments, int64_t segment);

  int64_t segment() const { return segment_; }
  int64_t size() const { return segments_ * segment_; }
  int64_t padded() const { return segments_ * padded_segment_; }

  /// There is at least one.
  int64_t blocks() const { return blocks_; }
  DepthBlock block(int64_t index) const;
  /// Where the block starts in the padded depth.
  int64_t start(const DepthBlock& block) const {
    return (block.segments.first * padded_segment_) + block.within.first;
  }

 private:
  int64_t segments_;
  int64_t segment_;
  int64_t padded_segment_;
  /// The depth of a part of a segment, and how many parts a segment has.
  int64_t part_;
  int64_t parts_;
  int64_t segments_together_;
  int64_t blocks_;
};

/// Makes panels from matrices of i8 or u8.
class BytePacker {
 public:
  BytePacker(const ByteTileKernel& tile, const MatrixStack& weights, const Depth& depth)
      : tile_(tile),
        batch_(weights.batch),
        reader_(weights.reader(weights.dtype)),
        segment_(depth.segment()),
        flip_(weights.dtype == DType::U8 ? sign_bit : 0) {}

  /// Which panel.
  struct Source {
    const std::byte* data;
    int64_t batch;
    DepthBlock depth;
    Range columns;
  };

  /// Adds each column to its sum, in whole vectors.
  ConstBlock pack(const Source& source, std::byte* panel, std::int32_t* sums) const;

 private:
  ByteTileKernel tile_;
  AxisGroup batch_;
  MatrixReader reader_;
  int64_t segment_;
  std::uint8_t flip_;
};

/// Each panel is contiguous, and only as wide as the tile needs it.
class PackedBytes {
 public:
  PackedBytes(const MatrixStack& weights, const Depth& depth, const std::byte* data,
              ThreadPool& threads);

  const ByteTileKernel& tile() const { return tile_; }
  const Depth& depth() const { return depth_; }

  /// The panel that starts at `column`, from that padded depth on.
  Block panel(int64_t batch, int64_t column, int64_t depth) const {
    const int64_t width = std::min(tile_.columns, width_ - column);
    return {memory_.data() + (((batch * width_) + column) * depth_.padded()) + (depth * width),
            width * tile_.step, tile_.step};
  }

  /// Past the last column there is nothing.
  PrefetchRange upcoming(int64_t batch, int64_t column, const DepthBlock& block) const {
    if (column >= width_) return {};
    const Block rows = panel(batch, column, depth_.start(block));
    return {rows.data, block.padded() * std::min(tile_.columns, width_ - column)};
  }

  /// Of each column from that one on, as i8.
  std::int32_t* sums(int64_t batch, int64_t column) const {
    return reinterpret_cast<std::int32_t*>(sums_.data()) + (batch * width_) + column;
  }

 private:
  ByteTileKernel tile_ = byte_tile_kernel();
  Depth depth_;
  /// Of all the panels of a matrix.
  int64_t width_;
  WeightMemory memory_;
  WeightMemory sums_;
};

}  // namespace tenon::kernels
