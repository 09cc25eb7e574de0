#include "core/allocator.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "core/fail.hpp"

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

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size == 0) return;
  bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(buffer_alignment, aligned_size(size))));
  if (!bytes_) fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
  prefer_huge_pages(data(), size);
  allocated += size;
}

std::size_t bytes_allocated() {
  return allocated;
}

}  // namespace tenon::detail
