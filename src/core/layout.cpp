#include "core/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"

namespace tenon::detail {

Layout Layout::contiguous(DType dtype, const Shape& shape) {
  if (shape.size() > max_rank) {
    fail(ErrorCode::LimitExceeded, "tensor: rank {} is past the limit of {}", shape.size(),
         max_rank);
  }
  shape.numel();  // refuses sizes that would overflow the strides
  Layout layout{.dtype = dtype, .shape = shape, .strides = std::span(shape)};
  std::int64_t stride = 1;
  for (std::int64_t& entry : std::span(layout.strides) | std::views::reverse) {
    const std::int64_t size = std::exchange(entry, stride);
    stride *= std::max<std::int64_t>(size, 1);
  }
  return layout;
}

Layout Layout::dense(DType dtype, const Shape& shape, const IntList& order) {
  shape.numel();  // refuses sizes that would overflow the strides
  Layout layout{.dtype = dtype, .shape = shape, .strides = {}};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) layout.strides.push_back(0);
  std::int64_t stride = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    layout.strides[order[place]] = stride;
    stride *= std::max<std::int64_t>(shape[order[place]], 1);
  }
  return layout;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return shape.numel() == 0;
    expected *= shape[axis];
  }
  return true;
}

bool Layout::is_broadcast() const {
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return shape.numel() != 0;
  }
  return false;
}

Extent Layout::extent() const {
  if (shape.numel() == 0) return {};
  if (is_packed(dtype)) return {.end = static_cast<std::ptrdiff_t>(dense_bytes(dtype, shape))};
  const auto size = static_cast<std::ptrdiff_t>(itemsize(dtype));
  Extent extent{.end = size};
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    const std::int64_t span = checked_multiply((shape[axis] - 1) * size, strides[axis]);
    std::ptrdiff_t& bound = span < 0 ? extent.begin : extent.end;
    bound = checked_add(bound, span);
  }
  return extent;
}

IntList Layout::memory_order() const {
  IntList order = axis_range(0, rank());
  std::sort(order.begin(), order.end(), [&](std::int64_t left, std::int64_t right) {
    const std::int64_t difference = std::abs(strides[left]) - std::abs(strides[right]);
    return difference != 0 ? difference > 0 : left < right;
  });
  return order;
}

Layout Layout::broadcast_to(const Shape& target) const {
  Layout layout{.dtype = dtype, .shape = target, .strides = {}};
  const std::size_t added = target.size() - rank();
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const bool repeats = axis < added || shape[axis - added] != target[axis];
    layout.strides.push_back(repeats ? 0 : strides[axis - added]);
  }
  return layout;
}

std::size_t dense_bytes(DType dtype, const Shape& shape) {
  const std::int64_t count = shape.numel();
  return is_packed(dtype) ? divide_up(count * info(dtype).bits, 8) : count * itemsize(dtype);
}

std::string describe(DType dtype, const Shape& shape) {
  return fmt::format("{}{}", dtype, shape);
}

}  // namespace tenon::detail
