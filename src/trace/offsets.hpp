// Two ways to share one block of memory among values that come and go.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace tenon::onnx {

struct Lifetime {
  /// The first and the last step that use the value.
  std::size_t first;
  std::size_t last;
  std::size_t bytes;
  std::size_t offset = 0;
};

/// Gives each value in turn the lowest offset that is free all its life, and returns the size of
/// the block. That is small if the largest come first. The time is quadratic.
std::size_t pack_by_lifetime(std::span<Lifetime> values);

/// Hands out offsets in constant time, without knowing what is to come. Sizes are rounded up to
/// powers of two, and the latest to be released is reused first, since it is still in the cache.
class OffsetPool {
 public:
  std::size_t acquire(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);
  /// Of the block.
  std::size_t size() const { return size_; }

 private:
  std::array<std::vector<std::size_t>, 64> free_;
  std::size_t size_ = 0;
};

}  // namespace tenon::onnx
