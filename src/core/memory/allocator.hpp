// The source of all memory for elements and workspaces.
#pragma once

#include <cstddef>
#include <memory>

#include "core/memory/budget.hpp"

namespace tenon::detail {

/// A cache line, and the widest vector.
inline constexpr std::size_t buffer_alignment = 64;

constexpr std::size_t aligned_size(std::size_t bytes) {
  return (bytes + buffer_alignment - 1) / buffer_alignment * buffer_alignment;
}

/// The C library reuses smaller blocks well enough.
inline constexpr std::size_t least_cached_block = std::size_t{128} << 10;

/// Whether a large block comes from the cache of `tenon/memory.hpp`, and goes back to it.
enum class Reuse : bool { No, Yes };

/// Owned, aligned and uninitialised bytes.
class Buffer {
 public:
  Buffer() = default;
  /// Throws if the budget has no room for it, or the system has no such block.
  explicit Buffer(std::size_t size, Reuse reuse = Reuse::No);

  std::byte* data() const { return bytes_.get(); }
  std::size_t size() const { return bytes_ ? size_ : 0; }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;

    /// 0 unless the block is for the cache.
    std::size_t cached_size;
  };

  Charge charge_;
  std::unique_ptr<std::byte, Free> bytes_;
  std::size_t size_ = 0;
};

/// A block for `std::free`, which holds `head` bytes and then `size` aligned ones.
void* allocate_with_head(std::size_t head, std::size_t size);

/// The bytes of elements and workspaces that this thread has ever asked for.
std::size_t bytes_allocated();

}  // namespace tenon::detail
