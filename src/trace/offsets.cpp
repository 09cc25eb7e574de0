#include "trace/offsets.hpp"

#include <algorithm>
#include <bit>

#include "core/memory/allocator.hpp"

namespace tenon::onnx {
namespace {

std::size_t size_class(std::size_t bytes) {
  return std::bit_width(std::max(bytes, detail::buffer_alignment) - 1);
}

}  // namespace

std::size_t pack_by_lifetime(std::span<Lifetime> values) {
  std::vector<Lifetime> by_offset;
  by_offset.reserve(values.size());
  std::size_t size = 0;
  for (Lifetime& value : values) {
    value.offset = 0;
    for (const Lifetime& other : by_offset) {
      if (other.offset >= value.offset + value.bytes) break;
      if (other.last < value.first || value.last < other.first) continue;
      value.offset = std::max(value.offset, other.offset + detail::aligned_size(other.bytes));
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, value.offset, {}, &Lifetime::offset),
                     value);
    size = std::max(size, value.offset + value.bytes);
  }
  return size;
}

std::size_t OffsetPool::acquire(std::size_t bytes) {
  std::vector<std::size_t>& alike = free_[size_class(bytes)];
  if (alike.empty()) {
    alike.push_back(size_);
    size_ += std::size_t{1} << size_class(bytes);
  }
  const std::size_t offset = alike.back();
  alike.pop_back();
  return offset;
}

void OffsetPool::release(std::size_t offset, std::size_t bytes) {
  free_[size_class(bytes)].push_back(offset);
}

}  // namespace tenon::onnx
