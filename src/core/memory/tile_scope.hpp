// The bounded scratch in which kernels gather, convert and accumulate tiles.
#pragma once

#include <cstdint>
#include <utility>

#include "core/memory/allocator.hpp"

namespace tenon::detail {

/// Each thread reserves this much once, whatever the size of the tensors; few pages are touched.
inline constexpr std::size_t tile_arena_bytes = std::size_t{4} << 20;

/// Hands out aligned pieces of this thread's arena, and takes them back when it ends. Scopes nest.
class TileScope {
 public:
  TileScope() : arena_(current != nullptr ? *current : reserve()), used_before_(arena_.used) {}
  ~TileScope() { arena_.used = used_before_; }
  TileScope(const TileScope&) = delete;
  TileScope& operator=(const TileScope&) = delete;

  std::byte* take(std::size_t bytes) {
    if (bytes > tile_arena_bytes - arena_.used) refuse(bytes);
    return arena_.data + std::exchange(arena_.used, arena_.used + aligned_size(bytes));
  }

  template <class T>
  T* take_array(std::int64_t count) {
    return reinterpret_cast<T*>(take(count * sizeof(T)));
  }

 private:
  struct Arena {
    std::byte* data;
    std::size_t used = 0;
  };
  static Arena& reserve();
  [[noreturn]] static void refuse(std::size_t bytes);

  static inline constinit thread_local Arena* current = nullptr;
  Arena& arena_;
  std::size_t used_before_;
};

}  // namespace tenon::detail
