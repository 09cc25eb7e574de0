#include "core/memory/tile_scope.hpp"

#include "core/fail.hpp"
#include "core/memory/allocator.hpp"

namespace tenon::detail {

struct TileScope::Arena {
  /// It belongs to the thread, so it counts against no limit.
  Buffer buffer = [] {
    const MemoryBudget::Scope uncounted(nullptr);
    return Buffer(tile_arena_bytes);
  }();
  std::size_t used = 0;
};

TileScope::Arena& TileScope::thread_arena() {
  thread_local Arena arena;
  return arena;
}

TileScope::TileScope() : arena_(thread_arena()), used_before_(arena_.used) {}

TileScope::~TileScope() {
  arena_.used = used_before_;
}

std::byte* TileScope::take(std::size_t bytes) {
  if (bytes > tile_arena_bytes - arena_.used) {
    fail(ErrorCode::LimitExceeded, "a tile of {} bytes does not fit the thread's arena", bytes);
  }
  std::byte* tile = arena_.buffer.data() + arena_.used;
  arena_.used += aligned_size(bytes);
  return tile;
}

}  // namespace tenon::detail
