#include "kernels/quantize/rows.hpp"

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"

namespace tenon::kernels {

ScaleReader::ScaleReader(const QuantizedLayout& layout, DType computed)
    : sizes_(layout.codes.shape),
      blocks_(layout.blocks),
      computed_(computed),
      scales_(layout.scales, computed),
      zero_(layout.zero) {
  if (layout.zero_points) zeros_.emplace(*layout.zero_points, computed);
  for (std::size_t axis = sizes_.size(); axis-- > 0;) {
    const int64_t block = std::min(blocks_[axis], sizes_[axis]);
    if (row_scales_ == 1) {
      row_block_ = block * row_size_;
    } else if (sizes_[axis] != 1 && (block != 1 || row_size_ % row_block_ != 0)) {
      break;
    }
    row_size_ *= sizes_[axis];
    row_scales_ *= layout.scales.shape[axis];
    sizes_.erase(axis);
    blocks_.erase(axis);
  }
  is_shared_ = row_scales_ == layout.scales.shape.numel();
}

int64_t ScaleReader::first_scale(int64_t row) const {
  int64_t first = 0;
  int64_t stride = row_scales_;
  for (std::size_t axis = sizes_.size(); axis-- > 0;) {
    first += row % sizes_[axis] / blocks_[axis] * stride;
    row /= sizes_[axis];
    stride *= 1 + ((sizes_[axis] - 1) / blocks_[axis]);
  }
  return first;
}

void ScaleReader::for_each_row(const QuantizedData& data, const Range& range, Visit visit) const {
  TileScope scope;
  const int64_t most = std::min(row_scales_, (range.count / row_block_) + 2);
  std::byte* scales = scope.take(most * itemsize(computed_));
  std::byte* zeros = scope.take(most * itemsize(computed_));
  if (!zeros_ && computed_ == DType::F64) {
    std::fill_n(reinterpret_cast<double*>(zeros), most, zero_);
  } else if (!zeros_) {
    std::fill_n(reinterpret_cast<float*>(zeros), most, static_cast<float>(zero_));
  }
  Range held;
  int64_t row = range.first / row_size_;
  int64_t column = range.first % row_size_;
  for (int64_t done = 0; done < range.count; ++row, column = 0) {
    const int64_t count = std::min(range.count - done, row_size_ - column);
    Range wanted{is_shared_ ? 0 : first_scale(row), row_scales_};
    int64_t skipped = 0;
    if (count != row_size_) {
      skipped = column % row_block_;
      wanted = {wanted.first + (column / row_block_), divide_up(skipped + count, row_block_)};
    }
    if (wanted.first != held.first || wanted.count > held.count) {
      scales_.load(data.scales, wanted, scales);
      if (zeros_) zeros_->load(data.zero_points, wanted, zeros);
      held = wanted;
    }
    visit({scales, zeros, row_block_, skipped, count}, done);
    done += count;
  }
}

}  // namespace tenon::kernels
