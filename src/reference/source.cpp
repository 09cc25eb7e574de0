#include "reference/source.hpp"

#include "core/axes.hpp"
#include "core/layout.hpp"

namespace tenon::reference {

using detail::Layout;

Walk::Walk(Shape sizes, Strides strides)
    : sizes_(std::move(sizes)), strides_(std::move(strides)), size_(sizes_.numel()) {}

Walk Walk::along(const Shape& shape, const IntList& axes) {
  const Layout whole = Layout::contiguous(DType::U8, shape);
  Strides strides;
  for (const int64_t axis : axes) strides.push_back(whole.strides[axis]);
  return {detail::sizes_at(shape, axes), strides};
}

Walk Walk::across(const Shape& shape, const IntList& axes) {
  return along(shape, detail::axes_in(~detail::axis_set(axes), shape.size()));
}

int64_t Walk::operator()(int64_t step) const {
  int64_t distance = 0;
  for (std::size_t axis = sizes_.size(); step != 0; step /= sizes_[axis]) {
    --axis;
    distance += step % sizes_[axis] * strides_[axis];
  }
  return distance;
}

Source Source::to(DType target) const {
  if (target == dtype) return *this;
  return {target, shape, [source = *this, target](int64_t position) {
            return converted(source[position], source.dtype, target);
          }};
}

Source Source::reshape(Shape other) const {
  return {dtype, std::move(other), read};
}

Source Source::broadcast_to(const Shape& target) const {
  if (target == shape) return *this;
  const Walk walk(target, Layout::contiguous(DType::U8, shape).broadcast_to(target).strides);
  return {dtype, target, [read = read, walk](int64_t position) { return read(walk(position)); }};
}

Source Source::lane(int64_t start, const Walk& walk) const {
  return {dtype, {walk.size()}, [this, start, &walk](int64_t step) {
            return read(start + walk(step));
          }};
}

}  // namespace tenon::reference
