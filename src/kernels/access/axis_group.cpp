#include "kernels/access/axis_group.hpp"

namespace tenon::kernels {

AxisGroup::AxisGroup(const Layout& layout, const IntList& axes) {
  for (const int64_t axis : axes) append(layout.shape[axis], layout.byte_stride(axis));
}

void AxisGroup::append(int64_t size, std::ptrdiff_t pitch) {
  if (size == 1) return;
  if (size_ <= 1 || size == 0) {
    period_ = size_ * size;
  } else if (pitch_ == size * pitch) {
    period_ *= size;
  } else {
    outer_.push_back(period_);
    outer_.push_back(pitch_);
    period_ = size;
  }
  size_ *= size;
  pitch_ = pitch;
}

Run AxisGroup::nested_run(const Range& range) const {
  const int64_t within = range.first % period_;
  std::ptrdiff_t offset = within * pitch_;
  int64_t rest = range.first / period_;
  const int64_t* outer = outer_.data();
  for (std::size_t axis = outer_.size() - 2; axis > 0; axis -= 2) {
    offset += rest % outer[axis] * outer[axis + 1];
    rest /= outer[axis];
  }
  return {.offset = offset + (rest * outer[1]), .count = std::min(range.count, period_ - within)};
}

}  // namespace tenon::kernels
