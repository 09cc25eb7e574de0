#include "kernels/linalg/working_matrix.hpp"

#include <cstring>

namespace tenon::kernels {

InPlaceTranspose::InPlaceTranspose(ScratchPlan& plan, DType dtype, int64_t rows, int64_t columns)
    : dtype_(dtype),
      rows_(rows),
      columns_(columns),
      height_(std::clamp<int64_t>(rows / 16, 1, 64)),
      copy_(block_copy(itemsize(dtype))),
      band_(plan.array<std::byte>(height_ * columns * pitch_of(dtype))),
      has_moved_(plan.array<std::uint8_t>(divide_up(rows / height_ * columns, 8))) {}

void InPlaceTranspose::operator()(std::byte* matrix, std::byte* scratch) const {
  const Block all = dense_block(matrix, dtype_, columns_);
  const Block band = dense_block(band_.in(scratch), dtype_, columns_);
  const int64_t whole = rows_ / height_ * height_;
  for (int64_t top = 0; top < whole; top += height_) {
    std::memcpy(band.data, all.row(top), height_ * band.row_pitch);
    copy_(band.transposed(), dense_block(all.row(top), dtype_, height_), columns_, height_);
  }
  permute_pieces(matrix, scratch);
  if (whole == rows_) return;
  // The columns move apart, to make room for the rows that were left over.
  std::memcpy(band.data, all.row(whole), (rows_ - whole) * band.row_pitch);
  const Block before = dense_block(matrix, dtype_, whole);
  const Block after = dense_block(matrix, dtype_, rows_);
  for (int64_t column = columns_; column-- > 0;)
    std::memmove(after.row(column), before.row(column), before.row_pitch);
  copy_(band.transposed(), after.from(0, whole), columns_, rows_ - whole);
}

void InPlaceTranspose::permute_pieces(std::byte* matrix, std::byte* scratch) const {
  const int64_t bands = rows_ / height_;
  const Block pieces = dense_block(matrix, dtype_, height_);
  std::uint8_t* const has_moved = has_moved_.in(scratch);
  std::fill_n(has_moved, divide_up(bands * columns_, 8), 0);
  for (int64_t start = 0; start < bands * columns_; ++start) {
    if ((has_moved[start / 8] >> (start % 8) & 1) != 0) continue;
    check_stop();
    std::memcpy(band_.in(scratch), pieces.row(start), pieces.row_pitch);
    for (int64_t place = start;;) {
      has_moved[place / 8] |= 1 << (place % 8);
      const int64_t source = (place % bands * columns_) + (place / bands);
      std::memcpy(pieces.row(place), source == start ? band_.in(scratch) : pieces.row(source),
                  pieces.row_pitch);
      if (source == start) break;
      place = source;
    }
  }
}

}  // namespace tenon::kernels
