// The bounded scratch in which kernels gather, convert and accumulate tiles.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::detail {

/// Each thread reserves this much once, whatever the size of the tensors; few pages are touched.
inline constexpr std::size_t tile_arena_bytes = std::size_t{4} << 20;

/// Hands out aligned pieces of this thread's arena, and takes them back when it ends. Scopes nest.
class TileScope {
 public:
  TileScope();
  ~TileScope();
  TileScope(const TileScope&) = delete;
  TileScope& operator=(const TileScope&) = delete;

  std::byte* take(std::size_t bytes);

  template <class T>
  T* take_array(std::int64_t count) {
    return reinterpret_cast<T*>(take(count * sizeof(T)));
  }

 private:
  struct Arena;
  static Arena& thread_arena();

  Arena& arena_;
  std::size_t used_before_;
};

}  // namespace tenon::detail
