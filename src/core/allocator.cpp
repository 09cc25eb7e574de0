#include "core/allocator.hpp"

#include "core/fail.hpp"

namespace tenon::detail {
namespace {

thread_local std::size_t allocated = 0;

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  if (size == 0) return;
  bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(buffer_alignment, aligned_size(size))));
  if (!bytes_) fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
  allocated += size;
}

std::size_t bytes_allocated() {
  return allocated;
}

}  // namespace tenon::detail
