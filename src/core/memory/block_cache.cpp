#include "core/memory/block_cache.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>

#include "core/parallel/fork.hpp"
#include "tenon/memory.hpp"

namespace tenon {
namespace {

struct Cache {
  struct Entry {
    std::byte* block;
    std::size_t size;
  };

  std::byte* remove(std::size_t index) {
    const Entry entry = entries[index];
    std::shift_left(entries.begin() + index, entries.begin() + count--, 1);
    bytes -= entry.size;
    return entry.block;
  }

  void trim(std::size_t most) {
    while (bytes > most) std::free(remove(0));
  }

  /// Operations only ever try it, so none waits for another.
  detail::Mutex mutex;
  /// From the oldest to the newest.
  std::array<Entry, 64> entries{};
  std::size_t count = 0;
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> limit = std::size_t{512} << 20;
};

/// Never destroyed, so that static tensors can die later.
Cache& cache() {
  static auto* const only = new Cache;
  return *only;
}

}  // namespace

std::size_t detail::cached_size(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

std::byte* detail::take_cached(std::size_t size) {
  Cache& kept = cache();
  const std::unique_lock lock(kept.mutex, std::try_to_lock);
  for (std::size_t index = lock ? kept.count : 0; index-- > 0;) {
    if (kept.entries[index].size == size) return kept.remove(index);
  }
  return nullptr;
}

void detail::cache_or_free(std::byte* block, std::size_t size) {
  Cache& kept = cache();
  const std::unique_lock lock(kept.mutex, std::try_to_lock);
  if (!lock || size > kept.limit) {
    std::free(block);
    return;
  }
  kept.trim(kept.limit - size);
  if (kept.count == kept.entries.size()) std::free(kept.remove(0));
  kept.entries[kept.count++] = {block, size};
  kept.bytes += size;
}

void set_cache_limit(std::size_t bytes) {
  const std::scoped_lock lock(cache().mutex);
  cache().limit = bytes;
  cache().trim(bytes);
}

std::size_t cache_limit() {
  return cache().limit;
}

std::size_t cached_bytes() {
  return cache().bytes;
}

void trim_cache(std::size_t bytes) {
  const std::scoped_lock lock(cache().mutex);
  cache().trim(bytes);
}

}  // namespace tenon
