// The source of all memory for elements and workspaces.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace tenon::detail {

/// A cache line, and the widest vector.
inline constexpr std::size_t buffer_alignment = 64;

constexpr std::size_t aligned_size(std::size_t bytes) {
  return (bytes + buffer_alignment - 1) / buffer_alignment * buffer_alignment;
}

/// Owned, aligned and uninitialised bytes.
class Buffer {
 public:
  Buffer() = default;
  /// Throws `ErrorCode::OutOfMemory` if the system has no such block.
  explicit Buffer(std::size_t size);

  std::byte* data() const { return bytes_.get(); }
  std::size_t size() const { return bytes_ ? size_ : 0; }

 private:
  struct Free {
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };

  std::unique_ptr<std::byte, Free> bytes_;
  std::size_t size_ = 0;
};

/// The bytes of all the Buffers that this thread has ever made.
std::size_t bytes_allocated();

}  // namespace tenon::detail
