#include "core/axes.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace tenon::detail {

std::size_t resolve_axis(std::string_view caller, std::int64_t axis, std::size_t rank) {
  const auto signed_rank = static_cast<std::int64_t>(rank);
  if (axis < -signed_rank || axis >= signed_rank) {
    reject("{}: axis {} is out of range for rank {}", caller, axis, rank);
  }
  return axis < 0 ? axis + signed_rank : axis;
}

IntList resolve_axes(std::string_view caller, const Axes& axes, std::size_t rank) {
  if (rank > max_rank) {
    fail(ErrorCode::LimitExceeded, "{}: rank {} is past the limit of {}", caller, rank, max_rank);
  }
  if (axes.is_all()) return axis_range(0, rank);
  IntList resolved;
  for (const std::int64_t given : axes.list()) {
    const auto axis = static_cast<std::int64_t>(resolve_axis(caller, given, rank));
    if (std::ranges::find(resolved, axis) != resolved.end()) {
      reject("{}: the axes {} name axis {} twice", caller, axes.list(), axis);
    }
    resolved.push_back(axis);
  }
  return resolved;
}

AxisSet axis_set(const IntList& resolved) {
  AxisSet set;
  for (const std::int64_t axis : resolved) set[axis] = true;
  return set;
}

IntList axes_in(const AxisSet& set, std::size_t rank) {
  IntList axes;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (set[axis]) axes.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

IntList axis_range(std::size_t first, std::size_t end) {
  IntList axes;
  for (std::size_t axis = first; axis < end; ++axis)
    axes.push_back(static_cast<std::int64_t>(axis));
  return axes;
}

Shape sizes_at(const Shape& shape, const IntList& axes) {
  Shape sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

Shape concatenated(Shape shape, const IntList& more) {
  for (const std::int64_t size : more) shape.push_back(size);
  return shape;
}

Shape batch_sizes(const Shape& shape) {
  return std::span(shape).first(std::max<std::size_t>(shape.size(), 2) - 2);
}

bool broadcast_with(Shape& shape, const Shape& other) {
  while (shape.size() < other.size()) shape.insert(0, 1);
  std::int64_t* size = shape.end() - other.size();
  for (const std::int64_t other_size : other) {
    if (*size == 1) *size = other_size;
    if (other_size != 1 && other_size != *size) return false;
    ++size;
  }
  return true;
}

}  // namespace tenon::detail
