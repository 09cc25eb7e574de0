#include "kernels/access/transfer.hpp"

namespace tenon::kernels {
namespace {

/// Below this, the call for each row costs more than gathering the rows.
constexpr int64_t long_row = 32;

bool is_dense(const ConstBlock& block, DType dtype, int64_t rows, int64_t columns) {
  return block.column_pitch == pitch_of(dtype) &&
         (rows == 1 || block.row_pitch == columns * pitch_of(dtype));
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
  if (is_dense(source, from_, rows, columns) && is_dense(destination, to_, rows, columns)) {
    conversion_(source.data, destination.data, rows * columns);
    return;
  }
  if (source.column_pitch == pitch_of(from_) && destination.column_pitch == pitch_of(to_) &&
      columns >= long_row) {
    for (int64_t row = 0; row < rows; ++row) {
      conversion_(source.row(row), destination.row(row), columns);
    }
    return;
  }
  const int64_t width = std::clamp<int64_t>(columns, 1, rows == 1 ? Conversion::chunk : long_row);
  const int64_t height = Conversion::chunk / width;
  for (int64_t row = 0; row < rows; row += height) {
    for (int64_t column = 0; column < columns; column += width) {
      convert_staged(source.from(row, column), destination.from(row, column),
                     std::min(height, rows - row), std::min(width, columns - column));
    }
  }
}

void Transfer::convert_staged(const ConstBlock& source, const Block& destination, int64_t rows,
                              int64_t columns) const {
  alignas(64) Conversion::Staging gathered;
  alignas(64) Conversion::Staging converted;
  copy_source_(source, dense_block(gathered.data(), from_, columns), rows, columns);
  conversion_(gathered.data(), converted.data(), rows * columns);
  copy_destination_(dense_block(converted.data(), to_, columns), destination, rows, columns);
}

}  // namespace tenon::kernels
