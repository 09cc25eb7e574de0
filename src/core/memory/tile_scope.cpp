#include "core/memory/tile_scope.hpp"

#include "core/fail.hpp"

namespace tenon::detail {

TileScope::Arena& TileScope::reserve() {
  // It belongs to the thread, so it counts against no limit.
  const MemoryBudget::Scope uncounted(nullptr);
  thread_local const Buffer buffer(tile_arena_bytes);
  thread_local Arena arena{buffer.data()};
  return *(current = &arena);
}

void TileScope::refuse(std::size_t bytes) {
  fail(ErrorCode::LimitExceeded, "a tile of {} bytes does not fit the thread's arena", bytes);
}

}  // namespace tenon::detail
