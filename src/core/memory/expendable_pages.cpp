#include "core/memory/expendable_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "core/parallel/fork.hpp"

namespace tenon::detail {
namespace {

struct Ranges {
  Mutex mutex;
  std::map<std::uintptr_t, std::size_t, std::greater<>> sizes;
};

/// Never destroyed, since tensors in other statics may still be mapped.
Ranges& ranges() {
  static auto* const all = new Ranges;
  return *all;
}

/// How many bytes are expendable from the address on.
std::size_t expendable_from(std::uintptr_t address) {
  const std::scoped_lock lock(ranges().mutex);
  const auto found = ranges().sizes.lower_bound(address);
  if (found == ranges().sizes.end()) return 0;
  return found->second - std::min(address - found->first, found->second);
}

}  // namespace

void add_expendable(const void* start, std::size_t size) {
  const std::scoped_lock lock(ranges().mutex);
  ranges().sizes[reinterpret_cast<std::uintptr_t>(start)] = size;
}

void remove_expendable(const void* start) {
  const std::scoped_lock lock(ranges().mutex);
  ranges().sizes.erase(reinterpret_cast<std::uintptr_t>(start));
}

void release_pages(const std::byte* first, std::size_t size) {
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if (size >= page) size = std::min(size, expendable_from(address));
  const std::size_t lead = -address % page;
  if (size < lead + page) return;
  madvise(const_cast<std::byte*>(first) + lead, (size - lead) / page * page, MADV_DONTNEED);
}

}  // namespace tenon::detail
