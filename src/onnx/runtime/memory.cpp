#include "onnx/runtime/memory.hpp"

#include <algorithm>
#include <utility>

namespace tenon::onnx {
namespace {

constexpr std::size_t least_buffer = 256;
constexpr std::size_t greatest_ratio = 4;

}  // namespace

BufferPool::FreeSlots::iterator BufferPool::best_for(std::size_t bytes) {
  // The least waste, then the least growth, then a slot that has no memory.
  const auto larger = free_.lower_bound(bytes);
  if (larger != free_.end() && larger->first / greatest_ratio <= bytes) return larger;
  if (larger != free_.begin()) {
    const auto smaller = std::prev(larger);
    if (smaller->first >= bytes / greatest_ratio) return smaller;
    if (free_.begin()->first == 0) return free_.begin();
  }
  Slot& added = slots_.emplace_back();
  added.place = free_.emplace(0, static_cast<int>(slots_.size() - 1));
  return added.place;
}

int BufferPool::acquire(std::size_t bytes) {
  bytes = std::max(bytes, least_buffer);
  const auto best = best_for(bytes);
  const int slot = best->second;
  slots_[slot].entry = free_.extract(best);
  reserve(slot, bytes);
  return slot;
}

void BufferPool::release(int slot) noexcept {
  Slot& freed = slots_[slot];
  freed.entry.key() = size(slot);
  freed.place = free_.insert(free_.lower_bound(size(slot)), std::move(freed.entry));
}

void BufferPool::reserve(int slot, std::size_t bytes) {
  if (size(slot) >= bytes) return;
  detach(slot);
  exchange(slot, detail::Buffer(bytes));
}

detail::Buffer BufferPool::detach(int slot) {
  return exchange(slot, {});
}

detail::Buffer BufferPool::exchange(int slot, detail::Buffer buffer) {
  Slot& changed = slots_[slot];
  std::swap(changed.buffer, buffer);
  if (changed.entry.empty()) {
    changed.entry = free_.extract(changed.place);
    release(slot);
  }
  return buffer;
}

}  // namespace tenon::onnx
