#include "kernels/gemm/packed_bytes.hpp"

#include <cstring>

#include "core/memory/tile_scope.hpp"

namespace tenon::kernels {

Depth::Depth(int64_t segments, int64_t segment)
    : segments_(segments),
      segment_(segment),
      padded_segment_(round_up(segment, byte_depth_granule)),
      part_(even_block(segment, most, 4 * byte_depth_granule)),
      parts_(std::max<int64_t>(divide_up(segment, part_), 1)),
      segments_together_(
          even_block(segments, most / std::clamp(padded_segment_, byte_depth_granule, most))),
      blocks_(size() == 0 ? 1 : divide_up(segments, segments_together_) * parts_) {}

DepthBlock Depth::block(int64_t index) const {
  if (size() == 0) return {};
  return {piece(index / parts_ * segments_together_, segments_together_, segments_),
          piece(index % parts_ * part_, part_, segment_)};
}

ConstBlock BytePacker::pack(const Source& source, std::byte* panel, std::int32_t* sums) const {
  const auto& [segments, within] = source.depth;
  const int64_t width = round_up(source.columns.count, tile_.lanes);
  TileScope scope;
  const Block tile = dense_block(scope.take(within.count * width), DType::U8, width);
  const bool has_whole_vectors = width == source.columns.count;
  if (!has_whole_vectors) std::memset(tile.data, flip_, within.count * width);
  const std::byte* matrix = source.data + batch_.offset(source.batch);
  const Block out{panel, width * tile_.step, tile_.step};
  const int64_t steps = round_up(within.count, byte_depth_granule) / tile_.step;
  for (int64_t index = 0; index < segments.count; ++index) {
    const Region region{{((segments.first + index) * segment_) + within.first, within.count},
                        source.columns};
    if (!has_whole_vectors) reader_.load(matrix, region, tile);
    const ConstBlock rows = has_whole_vectors ? reader_.read(matrix, region, tile) : tile;
    tile_.interleave({rows, within.count, width, flip_}, out.from(index * steps, 0), sums);
  }
  return out;
}

PackedBytes::PackedBytes(const MatrixStack& weights, const Depth& depth, const std::byte* data,
                         ThreadPool& threads)
    : depth_(depth),
      width_(round_up(weights.columns.size(), tile_.lanes)),
      memory_(dense_bytes(DType::I8, {weights.batch.size(), depth.padded(), width_})),
      sums_(dense_bytes(DType::I32, {weights.batch.size(), width_})) {
  const BytePacker packer(tile_, weights, depth);
  const int64_t panels = divide_up(width_, tile_.columns);
  threads.run(weights.batch.size() * panels, [&](int64_t task) {
    const int64_t batch = task / panels;
    const Range columns =
        piece(task % panels * tile_.columns, tile_.columns, weights.columns.size());
    std::int32_t* totals = sums(batch, columns.first);
    std::fill_n(totals, round_up(columns.count, tile_.lanes), 0);
    for (int64_t index = 0; index < depth.blocks(); ++index) {
      const DepthBlock block = depth.block(index);
      packer.pack({data, batch, block, columns},
                  panel(batch, columns.first, depth.start(block)).data, totals);
    }
  });
}

}  // namespace tenon::kernels
