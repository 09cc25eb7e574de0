#include "kernels/product/packed_weights.hpp"

#include <cstdlib>
#include <cstring>

#include "core/mapped_pages.hpp"
#include "core/tile_scope.hpp"

namespace tenon::kernels {
namespace {

/// The pages of a mapped matrix are let go after each slab of about this many elements.
constexpr int64_t slab_elements = 1 << 20;
constexpr int64_t task_elements = 1 << 15;

}  // namespace

void pair_rows(const Block& panel, int64_t rows) {
  TileScope scope;
  const std::ptrdiff_t size = panel.column_pitch;
  const Block pair{scope.take(2 * panel.row_pitch), size, panel.row_pitch};
  const BlockCopy copy = block_copy(size);
  for (int64_t row = 0; row < rows; row += 2) {
    std::memcpy(pair.data, panel.row(row), 2 * panel.row_pitch);
    copy(pair, {panel.row(row), 2 * size, size}, panel.row_pitch / size, 2);
  }
}

void pack_panel(const MatrixReader& right, const std::byte* base, const Region& region,
                const Block& panel) {
  if (region.columns.count * panel.column_pitch < panel.row_pitch) {
    std::memset(panel.data, 0, region.rows.count * panel.row_pitch);
  }
  right.load(base, region, panel);
}

PackedWeights::PackedWeights(const Capability& row, const MatrixStack& weights,
                             const std::byte* data, ThreadPool& threads, int64_t segment)
    : PackedWeights(row.dtype == DType::BF16 && segment % 2 == 0 && has_bf16_dots()
                        ? paired_tile_kernel()
                        : tile_kernel(row.op, row.dtype),
                    weights, data, threads) {}

PackedWeights::PackedWeights(const TileKernel& kernel, const MatrixStack& weights,
                             const std::byte* data, ThreadPool& threads)
    : kernel_(kernel),
      depth_(weights.rows.size()),
      width_(round_up(weights.columns.size(), kernel_.lanes)),
      memory_(dense_bytes(kernel_.packed, {weights.batch.size(), depth_, width_})) {
  if (depth_ == 0 || width_ == 0) return;
  const MatrixReader reader = weights.reader(kernel_.packed);
  // The source is read in the order of its memory: by bands of rows, or by bands of panels.
  const bool by_rows = std::abs(weights.columns.pitch()) < std::abs(weights.rows.pitch());
  const AxisGroup& outer = by_rows ? weights.rows : weights.columns;
  const int64_t inner = by_rows ? width_ : depth_;
  const int64_t band = round_up(divide_up(task_elements, inner), by_rows ? 16 : kernel_.columns);
  const int64_t slab = band * std::max<int64_t>(slab_elements / (band * inner), threads.size());
  for (int64_t first = 0; first < outer.size(); first += slab) {
    const Range lines = piece(first, slab, outer.size());
    const int64_t bands = divide_up(lines.count, band);
    threads.run(weights.batch.size() * bands, [&](int64_t task) {
      const int64_t batch = task / bands;
      const Range part = piece(first + (task % bands * band), band, lines.end());
      const Range rows = by_rows ? part : Range{0, depth_};
      const Range columns = by_rows ? Range{0, weights.columns.size()} : part;
      for (int64_t column = columns.first; column < columns.end(); column += kernel_.columns) {
        pack_panel(reader, data + weights.batch.offset(batch),
                   {rows, piece(column, kernel_.columns, columns.end())},
                   panel(batch, column, rows.first));
        if (kernel_.is_paired) pair_rows(panel(batch, column, rows.first), rows.count);
      }
    });
    if (outer.is_linear() && outer.pitch() > 0 && lines.end() < outer.size())
      release_pages(data, lines.end() * outer.pitch());
  }
}

}  // namespace tenon::kernels
