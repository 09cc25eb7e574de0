// The buffers that the values of a run take turns in.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "core/allocator.hpp"

namespace tenon::onnx {

/// A slot is a numbered buffer that may grow between uses. Sizes are kept apart by a factor at
/// most, so that shapes that keep changing leave the pool the same size.
class BufferPool {
 public:
  /// The free slot that fits best, grown or made if none fits.
  int acquire(std::size_t bytes);
  void release(int slot) noexcept;

  std::byte* data(int slot) const { return slots_[slot].buffer.data(); }
  std::size_t size(int slot) const { return slots_[slot].buffer.size(); }
  /// Grows a slot, losing what it holds.
  void reserve(int slot, std::size_t bytes);
  /// Takes the memory away, leaving the slot empty.
  detail::Buffer detach(int slot);

 private:
  /// Slots by their size. Among equals the latest to be released comes first, since it is the
  /// likeliest to be in the cache.
  using FreeSlots = std::multimap<std::size_t, int>;

  struct Slot {
    detail::Buffer buffer = {};
    /// Its entry while it is in use, kept so that `release` never allocates.
    FreeSlots::node_type entry = {};
    /// Its entry while it is free.
    FreeSlots::iterator place = {};
  };

  FreeSlots::iterator best_for(std::size_t bytes);
  /// Returns what the slot held.
  detail::Buffer exchange(int slot, detail::Buffer buffer);

  std::vector<Slot> slots_;
  FreeSlots free_;
};

}  // namespace tenon::onnx
