#include "core/memory/weight_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/memory/allocator.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t huge_page = 2 << 20;
/// Only the part of a region that is in use takes memory.
constexpr std::int64_t least_region = 32 << 20;
/// Less than this comes from the heap, so that a small model takes no huge page.
constexpr std::size_t least_shared = 64 << 10;

/// Addresses that are handed out in order, and unmapped once none is in use.
class HugePages {
 public:
  explicit HugePages(std::int64_t size)
      : mapped_size_(size + huge_page),
        mapped_(mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                     0)),
        left_(size) {
    if (mapped_ == MAP_FAILED)
      fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
    const auto address = reinterpret_cast<std::intptr_t>(mapped_);
    next_ = static_cast<std::byte*>(mapped_) + (round_up(address, huge_page) - address);
    madvise(next_, size, MADV_HUGEPAGE);
  }
  ~HugePages() { munmap(mapped_, mapped_size_); }
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;

  std::int64_t left() const { return left_; }
  std::byte* take(std::int64_t size) {
    left_ -= size;
    return std::exchange(next_, next_ + size);
  }

 private:
  std::size_t mapped_size_;
  void* mapped_;
  std::byte* next_ = nullptr;
  std::int64_t left_;
};

}  // namespace

WeightMemory::WeightMemory(std::size_t size) {
  if (size < least_shared) {
    const auto buffer = std::make_shared<Buffer>(size);
    bytes_ = {buffer, buffer->data()};
    return;
  }
  static const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t pages = checked_add(static_cast<std::int64_t>(size), page - 1) / page * page;
  const auto charge = std::make_shared<Charge>(size);
  thread_local std::weak_ptr<HugePages> latest;
  std::shared_ptr<HugePages> region = latest.lock();
  if (!region || region->left() < pages) {
    latest = region =
        std::make_shared<HugePages>(round_up(std::max(pages, least_region), huge_page));
  }
  // Another session's weights may keep the region, so these pages are given back by themselves.
  bytes_ = {region->take(pages),
            [region, pages, charge](std::byte* bytes) { madvise(bytes, pages, MADV_DONTNEED); }};
}

}  // namespace tenon::detail
