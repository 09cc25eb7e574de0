#include "core/memory/allocator.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>

#include "core/parallel/fork.hpp"
#include "tenon/memory.hpp"

namespace tenon {
namespace detail {
namespace {

thread_local std::size_t allocated = 0;

/// The cache of `tenon/memory.hpp`. Its blocks are from `aligned_alloc`.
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
  Mutex mutex;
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

/// The size to allocate for `bytes`, so that similar sizes share blocks. It is up to an eighth
/// more.
std::size_t cached_size(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

/// The newest block of that size, or null.
std::byte* take_cached(std::size_t size) {
  Cache& kept = cache();
  const std::unique_lock lock(kept.mutex, std::try_to_lock);
  for (std::size_t index = lock ? kept.count : 0; index-- > 0;) {
    if (kept.entries[index].size == size) return kept.remove(index);
  }
  return nullptr;
}

void cache_or_free(std::byte* block, std::size_t size) {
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

/// Saves page faults. A small block, such as a tile arena, may be touched too little for it.
void prefer_huge_pages(std::byte* bytes, std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(bytes) % huge_page;
  if (size > 2 * huge_page)
    madvise(bytes + lead, (size - lead) / huge_page * huge_page, MADV_HUGEPAGE);
}

[[noreturn]] void out_of_memory(std::size_t size) {
  fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
}

std::byte* fresh_block(std::size_t size) {
  void* block = std::aligned_alloc(buffer_alignment, aligned_size(size));
  if (block == nullptr && cached_bytes() != 0) {
    trim_cache();
    block = std::aligned_alloc(buffer_alignment, aligned_size(size));
  }
  if (block != nullptr) prefer_huge_pages(static_cast<std::byte*>(block), size);
  return static_cast<std::byte*>(block);
}

}  // namespace

Buffer::Buffer(std::size_t size, Reuse reuse) : charge_(size), size_(size) {
  if (size == 0) return;
  if (reuse == Reuse::Yes && size >= least_cached_block && size <= cache_limit()) {
    const std::size_t rounded = cached_size(size);
    std::byte* const used = take_cached(rounded);
    bytes_ = {used != nullptr ? used : fresh_block(rounded), Free{rounded}};
  } else {
    bytes_.reset(fresh_block(size));
  }
  if (!bytes_) out_of_memory(size);
  allocated += size;
}

void Buffer::Free::operator()(std::byte* bytes) const {
  cached_size != 0 ? cache_or_free(bytes, cached_size) : std::free(bytes);
}

void* allocate_with_head(std::size_t head, std::size_t size) {
  void* const block = std::malloc(head + buffer_alignment + aligned_size(size));
  if (block == nullptr) out_of_memory(size);
  allocated += size;
  return block;
}

std::size_t bytes_allocated() {
  return allocated;
}

}  // namespace detail

void set_cache_limit(std::size_t bytes) {
  const std::scoped_lock lock(detail::cache().mutex);
  detail::cache().limit = bytes;
  detail::cache().trim(bytes);
}

std::size_t cache_limit() {
  return detail::cache().limit;
}

std::size_t cached_bytes() {
  return detail::cache().bytes;
}

void trim_cache(std::size_t bytes) {
  const std::scoped_lock lock(detail::cache().mutex);
  detail::cache().trim(bytes);
}

}  // namespace tenon
