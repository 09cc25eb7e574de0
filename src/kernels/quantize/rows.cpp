#include "kernels/quantize/rows.hpp"

#include "core/axes.hpp"
#include "kernels/movement/bit_packing.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_unpacked = 2048;

}  // namespace

ElementReader::ElementReader(const Layout& layout, DType computed)
    : stored_(layout.dtype),
      computed_(computed),
      axes_(layout, axis_range(0, layout.rank())),
      transfer_(stored_, computed) {}

void ElementReader::load(const std::byte* base, const Range& range, std::byte* elements) const {
  for (int64_t first = range.first; first < range.end();) {
    const Run run = axes_.run(piece(first, most_unpacked, range.end()));
    if (is_packed(stored_)) {
      load_packed(base, run, elements);
    } else {
      transfer_({base + run.offset, 0, axes_.pitch()}, dense_block(elements, computed_, run.count),
                1, run.count);
    }
    first += run.count;
    elements += run.count * pitch_of(computed_);
  }
}

void ElementReader::load_packed(const std::byte* base, const Run& run, std::byte* elements) const {
  const int shift = info(stored_).bits == 2 ? 2 : 1;
  const int64_t place_mask = (1 << shift) - 1;
  // There is room for the rest of the first and the last byte.
  std::array<std::byte, most_unpacked + 8> bytes;
  int64_t skipped = 0;
  if (axes_.pitch() == 1) {
    skipped = run.offset & place_mask;
    unpack_bytes(stored_, base + (run.offset >> shift), bytes.data(),
                 (skipped + run.count + place_mask) >> shift);
  } else {
    for (int64_t index = 0; index < run.count; ++index) {
      const int64_t offset = run.offset + (index * axes_.pitch());
      const std::byte lowered = base[offset >> shift] >> ((offset & place_mask) * (8 >> shift));
      unpack_bytes(stored_, &lowered, &bytes[index], 1);
    }
  }
  transfer_({&bytes[skipped], 0, 1}, dense_block(elements, computed_, run.count), 1, run.count);
}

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
