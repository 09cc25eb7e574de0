#include "kernels/gemm/packed_weights.hpp"

#include <cstdlib>
#include <cstring>

#include "core/memory/allocator.hpp"
#include "core/memory/expendable_pages.hpp"
#include "core/memory/tile_scope.hpp"

namespace tenon::kernels {
namespace {

/// The expendable pages of a matrix are let go after each slab of about this many elements.
constexpr int64_t slab_elements = 1 << 20;
constexpr int64_t task_elements = 1 << 15;

TileKernel best_kernel(const Capability& row, int64_t segment) {
  return row.dtype == DType::BF16 && segment % 2 == 0 && has_bf16_dots()
             ? paired_tile_kernel()
             : tile_kernel(row.op, row.dtype);
}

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

/// The source is read in the order of its memory: by bands of rows, or by bands of panels.
struct PackedWeights::Bands {
  Bands(const PackedWeights& packed, const MatrixStack& weights)
      : reader(weights.reader(packed.kernel_.packed)),
        columns(weights.columns.size()),
        by_rows(std::abs(weights.columns.pitch()) < std::abs(weights.rows.pitch())),
        lines(by_rows ? weights.rows : weights.columns),
        line_size(by_rows ? columns : packed.depth_),
        height(
            round_up(divide_up(task_elements, line_size), by_rows ? 16 : packed.kernel_.columns)) {}

  MatrixReader reader;
  int64_t columns;
  bool by_rows;
  AxisGroup lines;
  int64_t line_size;
  int64_t height;
};

PackedWeights::PackedWeights(const TileKernel& kernel, const MatrixStack& weights)
    : kernel_(kernel),
      depth_(weights.rows.size()),
      width_(round_up(weights.columns.size(), kernel_.lanes)),
      memory_(dense_bytes(kernel_.packed, {weights.batch.size(), depth_, width_})) {}

PackedWeights::PackedWeights(const Capability& row, const MatrixStack& weights,
                             const std::byte* data, ThreadPool& threads, int64_t segment)
    : PackedWeights(best_kernel(row, segment), weights, data, threads) {}

PackedWeights::PackedWeights(const TileKernel& kernel, const MatrixStack& weights,
                             const std::byte* data, ThreadPool& threads)
    : PackedWeights(kernel, weights) {
  if (depth_ == 0 || width_ == 0) return;
  const Bands bands(*this, weights);
  const int64_t height = bands.height;
  const int64_t slab =
      height * std::max<int64_t>(slab_elements / (height * bands.line_size), threads.size());
  const bool lies_in_order = bands.lines.is_linear() && weights.batch.size() == 1 &&
                             bands.lines.pitch() == bands.line_size * pitch_of(weights.dtype);
  for (int64_t first = 0; first < bands.lines.size(); first += slab) {
    const Range lines = piece(first, slab, bands.lines.size());
    const int64_t count = divide_up(lines.count, height);
    threads.run(weights.batch.size() * count, [&](int64_t task) {
      const int64_t batch = task / count;
      pack_band(bands, batch, piece(first + (task % count * height), height, lines.end()),
                data + weights.batch.offset(batch), 0);
    });
    if (lies_in_order && lines.end() < bands.lines.size())
      release_pages(data, lines.end() * bands.lines.pitch());
  }
}

PackedWeights::PackedWeights(const Capability& row, const MatrixStack& weights,
                             const ReadBytes& read, ThreadPool& threads, int64_t segment)
    : PackedWeights(best_kernel(row, segment), weights) {
  if (depth_ == 0 || width_ == 0) return;
  const Bands bands(*this, weights);
  const int64_t total = bands.lines.size();
  const int64_t count = divide_up(total, bands.height);
  const int64_t shares = std::min<int64_t>(count, threads.size());
  const std::size_t line_bytes = bands.line_size * pitch_of(weights.dtype);
  const std::size_t band_bytes = std::min(bands.height, total) * line_bytes;
  const Buffer buffers(shares * band_bytes);
  threads.run(shares, [&](int64_t share) {
    std::byte* buffer = buffers.data() + (share * band_bytes);
    for (int64_t band = count * share / shares; band < count * (share + 1) / shares; ++band) {
      const Range lines = piece(band * bands.height, bands.height, total);
      read(lines.first * line_bytes, {buffer, lines.count * line_bytes});
      pack_band(bands, 0, lines, buffer, lines.first);
    }
  });
}

void PackedWeights::pack_band(const Bands& bands, int64_t batch, Range lines, const std::byte* data,
                              int64_t origin) const {
  const Range rows = bands.by_rows ? lines : Range{0, depth_};
  const Range columns = bands.by_rows ? Range{0, bands.columns} : lines;
  for (int64_t column = columns.first; column < columns.end(); column += kernel_.columns) {
    Region source{rows, piece(column, kernel_.columns, columns.end())};
    (bands.by_rows ? source.rows : source.columns).first -= origin;
    pack_panel(bands.reader, data, source, panel(batch, column, rows.first));
    if (kernel_.is_paired) pair_rows(panel(batch, column, rows.first), rows.count);
  }
}

}  // namespace tenon::kernels
