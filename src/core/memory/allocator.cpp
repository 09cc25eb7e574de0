#include "core/memory/allocator.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "core/fail.hpp"
#include "core/memory/block_cache.hpp"
#include "tenon/memory.hpp"

namespace tenon::detail {
namespace {

thread_local std::size_t allocated = 0;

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

}  // namespace tenon::detail
