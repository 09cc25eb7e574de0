#include "tenon/shape.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/axes.hpp"
#include "core/fail.hpp"

namespace tenon {

void IntList::refuse_index(std::size_t index) const {
  detail::reject("index {} is out of range for {}", static_cast<std::int64_t>(index), *this);
}

void IntList::insert(std::size_t index, std::int64_t value) {
  if (index > size()) refuse_index(index);
  if (spilled_.empty() && size_ == inline_.size()) {
    spilled_.assign(inline_.begin(), inline_.end());
    size_ = 0;
  }
  if (spilled_.empty()) {
    inline_[size_++] = value;
  } else {
    spilled_.push_back(value);
  }
  std::rotate(begin() + index, end() - 1, end());
}

void IntList::erase(std::size_t index) {
  std::copy(begin() + checked(index) + 1, end(), begin() + index);
  if (spilled_.empty()) {
    --size_;
  } else {
    spilled_.pop_back();
  }
}

std::int64_t Shape::numel() const {
  // The sizes of an empty shape are bounded too, since its strides are made from them.
  constexpr std::int64_t limit = std::int64_t{1} << 58;
  std::int64_t count = 1;
  bool is_empty = false;
  for (const std::int64_t size : *this) {
    if (size < 0) detail::reject("the shape {} has a negative size", *this);
    is_empty |= size == 0;
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count) || count > limit) {
      detail::fail(ErrorCode::LimitExceeded, "the shape {} has more than 2^58 elements", *this);
    }
  }
  return is_empty ? 0 : count;
}

std::string to_string(const IntList& list) {
  return fmt::format("[{}]", fmt::join(list.begin(), list.end(), ", "));
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape common;
  for (const Shape& shape : shapes) common = broadcast_shapes(common, shape);
  return common;
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  Shape result = first;
  if (!detail::broadcast_with(result, second)) {
    detail::reject("cannot broadcast {} with {}", first, second);
  }
  return result;
}

}  // namespace tenon
