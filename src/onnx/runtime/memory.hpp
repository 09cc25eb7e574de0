// The buffers that the values of a run take turns in.
#pragma once

#include <cstddef>
#include <vector>

#include "core/allocator.hpp"

namespace tenon::onnx {

/// A slot is a numbered buffer that may grow between uses. Sizes are kept apart by a factor at
/// most, so that shapes that keep changing leave the pool the same size.
class BufferPool {
 public:
  /// The free slot that fits best, grown or made if none fits.
  int acquire(std::size_t bytes);
  void release(int slot) noexcept { free_.push_back(slot); }

  std::byte* data(int slot) const { return buffers_[slot].data(); }
  std::size_t size(int slot) const { return buffers_[slot].size(); }
  /// Grows a slot, losing what it holds.
  void reserve(int slot, std::size_t bytes);
  /// Takes the memory away, leaving the slot empty.
  detail::Buffer detach(int slot) { return std::move(buffers_[slot]); }

 private:
  std::vector<detail::Buffer> buffers_;
  /// The latest to be released comes last, since it is the likeliest to be in the cache.
  std::vector<int> free_;
};

}  // namespace tenon::onnx
