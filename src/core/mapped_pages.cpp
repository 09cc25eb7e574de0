#include "core/mapped_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "core/fork.hpp"

namespace tenon::detail {
namespace {

struct Mappings {
  Mutex mutex;
  std::map<std::uintptr_t, std::size_t, std::greater<>> sizes;
};

/// Never destroyed, since tensors in other statics may still be mapped.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

/// How many bytes are mapped from the address on.
std::size_t mapped_from(std::uintptr_t address) {
  const std::scoped_lock lock(mappings().mutex);
  const auto found = mappings().sizes.lower_bound(address);
  if (found == mappings().sizes.end()) return 0;
  return found->second - std::min(address - found->first, found->second);
}

}  // namespace

void add_mapping(const void* start, std::size_t size) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes[reinterpret_cast<std::uintptr_t>(start)] = size;
}

void remove_mapping(const void* start) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.erase(reinterpret_cast<std::uintptr_t>(start));
}

void release_pages(const std::byte* first, std::size_t size) {
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if (size >= page) size = std::min(size, mapped_from(address));
  if (size < page) return;
  madvise(const_cast<std::byte*>(first) - (address % page), size + (address % page), MADV_DONTNEED);
}

}  // namespace tenon::detail
