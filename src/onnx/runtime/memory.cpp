#include "onnx/runtime/memory.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

constexpr std::size_t least_buffer = 256;
constexpr std::size_t greatest_ratio = 4;

}  // namespace

int BufferPool::acquire(std::size_t bytes) {
  bytes = std::max(bytes, least_buffer);
  // Lower is better: the least waste, then the least growth, then a slot that has no memory.
  const auto cost = [&](int slot) -> std::size_t {
    const std::size_t held = size(slot);
    if (held >= bytes) return held / greatest_ratio <= bytes ? held - bytes : SIZE_MAX;
    if (held == 0) return SIZE_MAX - 1;
    return held >= bytes / greatest_ratio ? SIZE_MAX - 2 - held : SIZE_MAX;
  };
  auto best = std::min_element(free_.rbegin(), free_.rend(),
                               [&](int left, int right) { return cost(left) < cost(right); });
  if (best == free_.rend() || cost(*best) == SIZE_MAX) {
    // With room for every slot, `release` never allocates.
    free_.reserve(2 * (buffers_.size() + 1));
    buffers_.emplace_back();
    free_.push_back(static_cast<int>(buffers_.size() - 1));
    best = free_.rbegin();
  }
  const int slot = *best;
  reserve(slot, bytes);
  free_.erase(std::next(best).base());
  return slot;
}

void BufferPool::reserve(int slot, std::size_t bytes) {
  if (size(slot) >= bytes) return;
  buffers_[slot] = {};
  buffers_[slot] = detail::Buffer(bytes);
}

}  // namespace tenon::onnx
