#include "kernels/access/transfer.hpp"

#include <cstdlib>

namespace tenon::kernels {
namespace {

/// Below this, the call for each row costs more than gathering the rows.
constexpr int64_t long_transfer_row = 32;
constexpr int64_t staged_bytes = 8192;

bool is_dense(const ConstBlock& block, DType dtype, int64_t rows, int64_t columns) {
  return block.column_pitch == pitch_of(dtype) &&
         (rows == 1 || block.row_pitch == columns * pitch_of(dtype));
}

/// Whether a conversion can write it where it lies.
bool lies_in_rows(const ConstBlock& block, DType dtype, int64_t rows, int64_t columns) {
  return is_dense(block, dtype, rows, columns) ||
         (block.column_pitch == pitch_of(dtype) && columns >= long_transfer_row);
}

}  // namespace

Transfer::Transfer(DType from, DType to)
    : conversion_(from, to),
      copy_source_(block_copy(itemsize(from))),
      copy_destination_(block_copy(itemsize(to))),
      from_(from),
      to_(to) {}

void Transfer::convert(const ConstBlock& source, const Block& destination, int64_t rows,
                       int64_t columns) const {
  if (rows == 0) return;
  if (is_dense(source, from_, rows, columns) && is_dense(destination, to_, rows, columns)) {
    conversion_(source.data, destination.data, rows * columns);
    return;
  }
  if (source.column_pitch == pitch_of(from_) && destination.column_pitch == pitch_of(to_) &&
      columns >= long_transfer_row) {
    for (int64_t row = 0; row < rows; ++row) {
      conversion_(source.row(row), destination.row(row), columns);
    }
    return;
  }
  if (source.column_pitch == 0 && columns > 1 && (rows == 1 || source.row_pitch != 0)) {
    broadcast(source, destination, rows, columns);
    return;
  }
  // A side that lies down its columns needs a square, and other tiles are best with long rows.
  const auto lies_down = [](const ConstBlock& block) {
    return std::abs(block.row_pitch) < std::abs(block.column_pitch);
  };
  const bool is_crossed = lies_down(source) || lies_down(destination);
  const int64_t staged = staged_bytes / std::max(pitch_of(from_), pitch_of(to_));
  const int64_t widest = is_crossed ? std::max<int64_t>(64, staged / rows) : staged;
  const int64_t width = std::clamp<int64_t>(columns, 1, widest);
  const int64_t height = staged / width;
  for (int64_t row = 0; row < rows; row += height) {
    for (int64_t column = 0; column < columns; column += width) {
      convert_staged(source.from(row, column), destination.from(row, column),
                     std::min(height, rows - row), std::min(width, columns - column));
    }
  }
}

void Transfer::convert_staged(const ConstBlock& source, const Block& destination, int64_t rows,
                              int64_t columns) const {
  alignas(64) std::array<std::array<std::byte, staged_bytes>, 2> tiles;
  const Block gathered = dense_block(tiles[0].data(), from_, columns);
  copy_source_(source, gathered, rows, columns);
  if (lies_in_rows(destination, to_, rows, columns)) {
    convert(gathered, destination, rows, columns);
    return;
  }
  const Block converted = dense_block(tiles[1].data(), to_, columns);
  conversion_(gathered.data, converted.data, rows * columns);
  copy_destination_(converted, destination, rows, columns);
}

void Transfer::broadcast(const ConstBlock& source, const Block& destination, int64_t rows,
                         int64_t columns) const {
  alignas(64) Conversion::Staging firsts;
  for (int64_t row = 0; row < rows; row += Conversion::chunk) {
    const int64_t count = std::min(Conversion::chunk, rows - row);
    convert({source.row(row), 0, count == 1 ? pitch_of(from_) : source.row_pitch},
            dense_block(firsts.data(), to_, count), 1, count);
    copy_destination_({firsts.data(), pitch_of(to_), 0}, destination.from(row, 0), count, columns);
  }
}

}  // namespace tenon::kernels
