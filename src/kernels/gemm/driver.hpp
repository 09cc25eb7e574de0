// The GEMM driver. For each block of depth it keeps a panel of the right operand in the cache, and
// passes all its left rows by it. The blocks follow from the shape, so however the output is cut
// into tiles, every sum has the same bits.
#pragma once

#include <algorithm>

#include "core/integer_math.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// Whole segments of depth, or part of one.
struct DepthBlock {
  Range segments;
  Range within;
  /// Its steps in the whole depth, without and with the padding of the segments.
  Range steps;
  Range padded;
  bool is_last;
  int64_t index = 0;
};

/// The depth of a product, as segments that are contiguous in the left operand.
class Depth {
 public:
  Depth(const GemmConfig& config, int64_t segments, int64_t segment)
      : segments_(segments),
        segment_(segment),
        granule_(config.depth_granule),
        padded_(segments * round_up(segment, granule_)),
        part_(even_block(segment, config.kc, config.kc_granule)),
        parts_(std::max<int64_t>(divide_up(segment, part_), 1)),
        together_(even_block(
            segments, config.kc / std::clamp<int64_t>(round_up(segment, granule_), 1, config.kc))),
        blocks_(size() == 0 ? 1 : divide_up(segments, together_) * parts_) {}

  bool operator==(const Depth&) const = default;

  int64_t size() const { return segments_ * segment_; }
  int64_t padded() const { return padded_; }
  /// There is at least one.
  int64_t blocks() const { return blocks_; }
  DepthBlock block(int64_t index) const {
    if (size() == 0 || index == blocks_) return {{}, {}, {}, {}, true};
    if (blocks_ == 1) return {{0, segments_}, {0, segment_}, {0, size()}, {0, padded_}, true};
    const Range segments = piece(index / parts_ * together_, together_, segments_);
    const Range within = piece(index % parts_ * part_, part_, segment_);
    const auto steps = [&](int64_t granule) {
      return Range{(segments.first * round_up(segment_, granule)) + within.first,
                   segments.count * round_up(within.count, granule)};
    };
    return {segments, within, steps(1), steps(granule_), index + 1 == blocks_, index};
  }

 private:
  int64_t segments_;
  int64_t segment_;
  int64_t granule_;
  int64_t padded_;
  /// The depth of a part of a segment, how many parts a segment has, and how many a block.
  int64_t part_;
  int64_t parts_;
  int64_t together_;
  int64_t blocks_;
};

/// Some columns of the right operand, for one block of depth.
struct Panel {
  ConstBlock block;
  PrefetchRange prefetch = {};
  /// If set, it stands in for the config's.
  Microkernel microkernel = nullptr;
  const void* format = nullptr;
};

/// A tile of the output. Its blocks start at the first of its rows and columns.
struct GemmTile {
  const GemmConfig& config;
  const Depth& depth;
  Range columns;
  /// Holds the sums between the blocks of depth, and after them unless the epilogue stores them.
  Block sums;
  ConstBlock addend = {};
  const TileEpilogue* epilogue = nullptr;
  bool is_output_far = false;
  /// Those that are summed. The one after the last is empty.
  Range blocks = {0, depth.blocks()};
  /// If set, the tile starts at this row, and nothing below the diagonal need be computed.
  std::optional<int64_t> upper_from = {};
};

/// The indirection buffer of a block's rows.
inline LeftRows rows_of(const ConstBlock& block, int64_t rows, int64_t depth, TileScope& scope) {
  const auto** pointers = scope.take_array<const std::byte*>(rows);
  for (int64_t row = 0; row < rows; ++row) pointers[row] = block.row(row);
  return {pointers, rows, 1, depth};
}

/// Passes the left rows by the panels of some columns. `addend` and `epilogue` are the tile's.
inline void multiply_panels(const GemmTile& tile, MicrokernelArgs& args, const ConstBlock& addend,
                            const TileEpilogue* epilogue, const Panel& panel,
                            const Range& columns) {
  const GemmConfig& config = tile.config;
  const Microkernel microkernel =
      panel.microkernel != nullptr ? panel.microkernel : config.microkernel;
  const int64_t width = config.takes_many_panels ? columns.count : config.nr;
  args.prefetch = panel.prefetch;
  args.format = panel.format;
  for (int64_t done = 0; done < columns.count; done += width) {
    const int64_t at = columns.first + done - tile.columns.first;
    args.panel = panel.block.from(0, done);
    args.addend = addend.from(0, at);
    args.out = tile.sums.from(0, at);
    args.columns = std::min(width, columns.count - done);
    if (config.granule != 1) args.columns = round_up(args.columns, config.granule);
    args.epilogue = epilogue;
    if (epilogue == nullptr || at == 0) {
      microkernel(args);
      continue;
    }
    const TileEpilogue own = epilogue->from(at);
    args.epilogue = &own;
    microkernel(args);
  }
}

/// `left(block, scope)` gives `LeftRows`, and `right(block, columns, scope)` a `Panel`. Neither is
/// called for an empty block.
template <class Left, class Right>
void multiply(const GemmTile& tile, int64_t rows, const Left& left, const Right& right) {
  const int64_t width = tile.config.panels_together * tile.config.nr;
  for (int64_t index = tile.blocks.first; index < tile.blocks.end(); ++index) {
    check_stop();
    TileScope scope;
    const DepthBlock block = tile.depth.block(index);
    const bool is_empty = block.steps.count == 0;
    const bool is_first = index == tile.blocks.first;
    const TileEpilogue* epilogue = block.is_last ? tile.epilogue : nullptr;
    const bool reads_residual = epilogue != nullptr && epilogue->residual.data != nullptr;
    const ConstBlock addend = is_first ? tile.addend : ConstBlock(tile.sums);
    MicrokernelArgs args{
        .left = is_empty ? LeftRows{scope.take_array<const std::byte*>(rows), rows, 0, 0}
                         : left(block, scope),
        .is_output_far = tile.is_output_far && (is_first || reads_residual)};
    // The block after the last adds nothing to its addend, not even +0.
    if (is_empty && index != 0) args.term_depth = 0;
    for (int64_t first = tile.columns.first; first < tile.columns.end(); first += width) {
      const Range columns = piece(first, width, tile.columns.end());
      if (tile.upper_from) args.left.rows = std::min(rows, columns.end() - *tile.upper_from);
      if (args.left.rows <= 0) continue;
      TileScope own;
      multiply_panels(tile, args, addend, epilogue, is_empty ? Panel() : right(block, columns, own),
                      columns);
    }
  }
}

}  // namespace tenon::kernels
