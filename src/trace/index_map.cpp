#include "trace/index_map.hpp"

#include <cstdlib>

namespace tenon::tracing {

using detail::Layout;
using std::int64_t;

std::optional<IndexMap> IndexMap::of(const View& view, const Shape& viewed) {
  // A view of a complex number's parts as complex numbers may straddle two.
  if (view.offset % static_cast<int64_t>(itemsize(view.layout.dtype)) != 0) return std::nullopt;
  const Layout whole = Layout::contiguous(view.layout.dtype, viewed);
  IndexMap map(viewed, view.layout.shape);
  for (std::size_t axis = 0; axis < whole.rank(); ++axis)
    map.start_.push_back(view.offset / whole.byte_stride(axis) % viewed[axis]);
  IntList least = map.start_;
  IntList greatest = map.start_;
  for (std::size_t own = 0; own < map.shape_.size(); ++own) {
    const int64_t stride = map.shape_[own] == 1 ? 0 : view.layout.strides[own];
    std::size_t axis = 0;
    while (stride != 0 && axis + 1 < whole.rank() && stride % whole.strides[axis] != 0) ++axis;
    const int64_t step = stride == 0 ? 0 : stride / whole.strides[axis];
    map.axes_.push_back(static_cast<int64_t>(axis));
    map.steps_.push_back(step);
    if (step == 0) continue;
    (step < 0 ? least : greatest)[axis] += step * (map.shape_[own] - 1);
    if (least[axis] < 0 || greatest[axis] >= viewed[axis]) return std::nullopt;
  }
  return map;
}

View IndexMap::operator()(const View& operand) const {
  const Layout whole = operand.layout.broadcast_to(viewed_);
  View view{operand.is_input, operand.source, operand.offset, {whole.dtype, shape_, {}}};
  for (std::size_t axis = 0; axis < whole.rank(); ++axis)
    view.offset += start_[axis] * whole.byte_stride(axis);
  for (std::size_t own = 0; own < shape_.size(); ++own)
    view.layout.strides.push_back(steps_[own] == 0 ? 0 : steps_[own] * whole.strides[axes_[own]]);
  return view;
}

}  // namespace tenon::tracing
