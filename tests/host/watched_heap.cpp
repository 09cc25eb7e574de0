// The linker's --wrap turns the calls of our own objects here.
#include "watched_heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

constexpr std::int64_t never = INT64_MAX;
std::atomic<std::int64_t> allocations_left = never;
std::atomic<std::int64_t> held = 0;

bool may_allocate() {
  return allocations_left-- != 0;
}

void* counted(void* block) {
  held += static_cast<std::int64_t>(malloc_usable_size(block));
  return block;
}

void* or_throw(void* block) {
  return block != nullptr ? block : throw std::bad_alloc();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void* __real_malloc(std::size_t bytes);
void* __real_aligned_alloc(std::size_t alignment, std::size_t bytes);
void __real_free(void* block);
void* __real_mmap64(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset);
int __real_munmap(void* at, std::size_t bytes);

void* __wrap_malloc(std::size_t bytes) {
  return may_allocate() ? counted(__real_malloc(bytes)) : nullptr;
}

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return may_allocate() ? counted(__real_aligned_alloc(alignment, bytes)) : nullptr;
}

void __wrap_free(void* block) {
  held -= static_cast<std::int64_t>(malloc_usable_size(block));
  __real_free(block);
}

void* __wrap_mmap64(void* at, std::size_t bytes, int protection, int flags, int file,
                    off_t offset) {
  if (!may_allocate()) return MAP_FAILED;
  held += static_cast<std::int64_t>(bytes);
  return __real_mmap64(at, bytes, protection, flags, file, offset);
}

int __wrap_munmap(void* at, std::size_t bytes) {
  held -= static_cast<std::int64_t>(bytes);
  return __real_munmap(at, bytes);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

void* operator new(std::size_t bytes) {
  return or_throw(__wrap_malloc(bytes));
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return __wrap_malloc(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(__wrap_aligned_alloc(static_cast<std::size_t>(alignment), bytes));
}
void operator delete(void* block) noexcept {
  __wrap_free(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  __wrap_free(block);
}
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  __wrap_free(block);
}
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  __wrap_free(block);
}

namespace tenon::test {

std::int64_t bytes_held() {
  return held;
}

FailingAllocation::FailingAllocation(std::int64_t count) {
  allocations_left = count;
}

FailingAllocation::~FailingAllocation() {
  allocations_left = never;
}

bool FailingAllocation::has_happened() {
  return allocations_left < 0;
}

}  // namespace tenon::test
