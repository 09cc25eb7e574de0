#include "kernels/access/matrix.hpp"

#include <hwy/cache_control.h>

namespace tenon::kernels {

Matrix::Matrix(DType stored, AxisGroup rows, AxisGroup columns, DType computed, Transfer transfer)
    : rows_(std::move(rows)),
      columns_(std::move(columns)),
      transfer_(transfer),
      element_pitch_(pitch_of(computed)),
      is_direct_(transfer.is_copy() &&
                 (columns_.size() == 1 || columns_.pitch() == pitch_of(stored))) {}

void Matrix::move(Direction direction, std::byte* base, const Region& region,
                  const Block& tile) const {
  const auto& [rows, columns] = region;
  detail::check_stop();
  for (int64_t row = 0; row < rows.count;) {
    const Run row_run = rows_.run({.first = rows.first + row, .count = rows.count - row});
    for (int64_t column = 0; column < columns.count;) {
      const Run column_run =
          columns_.run({.first = columns.first + column, .count = columns.count - column});
      const Block stored{.data = base + row_run.offset + column_run.offset,
                         .row_pitch = rows_.pitch(),
                         .column_pitch = columns_.pitch()};
      if (direction == Direction::Load) {
        transfer_(stored, tile.from(row, column), row_run.count, column_run.count);
      } else {
        transfer_(tile.from(row, column), stored, row_run.count, column_run.count);
      }
      column += column_run.count;
    }
    row += row_run.count;
  }
}

Streamer::~Streamer() {
  hwy::FlushStream();
}

void MatrixWriter::stream(const Streamer& streamer, const ConstBlock& tile, std::byte* base,
                          const Region& region) const {
  const Block direct = in_place(base, region);
  int64_t rows = region.rows.count;
  int64_t bytes = region.columns.count * tile.column_pitch;
  if (direct.row_pitch == bytes && tile.row_pitch == bytes) bytes *= std::exchange(rows, 1);
  if (direct.data == nullptr || bytes < least_streamed_row) {
    store(tile, base, region);
    return;
  }
  for (int64_t row = 0; row < rows; ++row) streamer.copy(tile.row(row), direct.row(row), bytes);
}

}  // namespace tenon::kernels
