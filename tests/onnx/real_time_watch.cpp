#include "real_time_watch.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "core/memory/allocator.hpp"

namespace {

thread_local tenon::test::Offences so_far;

}  // namespace

#if defined(__GLIBC__) && !defined(TENON_SANITIZED)

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) noexcept {
  ++so_far.allocations;
  return __libc_malloc(bytes);
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  ++so_far.allocations;
  return __libc_calloc(count, bytes);
}

void* realloc(void* block, std::size_t bytes) noexcept {
  ++so_far.allocations;
  return __libc_realloc(block, bytes);
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  ++so_far.allocations;
  return __libc_memalign(alignment, bytes);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block == nullptr ? ENOMEM : 0;
}

void free(void* block) noexcept {
  if (block != nullptr) ++so_far.allocations;
  __libc_free(block);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  using Lock = int (*)(pthread_mutex_t*);
  static std::atomic<Lock> original = nullptr;
  if (original == nullptr)
    original = reinterpret_cast<Lock>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++so_far.locks;
  return original.load()(mutex);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

constexpr bool is_interposed = true;
#else
constexpr bool is_interposed = false;
#endif

namespace tenon::test {

bool can_watch() {
  return is_interposed;
}

Offences offences_of(detail::FunctionRef<void()> action) {
  const std::size_t bytes_before = detail::bytes_allocated();
  so_far = {};
  action();
  // A large buffer need not come from malloc.
  if (detail::bytes_allocated() != bytes_before && so_far.allocations == 0) so_far.allocations = 1;
  return so_far;
}

}  // namespace tenon::test
