#include "trace/memory_planner.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace tenon::tracing {
namespace {

/// Smaller values waste little in the pool.
constexpr std::size_t least_packed_bytes = 8192;
/// This bounds the time that packing takes. The largest values are chosen.
constexpr std::size_t most_packed = 1024;

std::size_t size_class(std::size_t bytes) {
  return std::bit_width(std::max(bytes, detail::buffer_alignment) - 1);
}

Address at_offset(Region region, std::size_t offset) {
  return {.region = region, .offset = static_cast<std::ptrdiff_t>(offset)};
}

struct Lifetime {
  int slot;
  /// The first and the last step that use the value.
  std::size_t first;
  std::size_t last;
  std::size_t bytes;
  std::size_t offset = 0;
};

/// Gives each value in turn the lowest offset that is free all its life, and returns the size of
/// the block. That is small if the largest come first. The time is quadratic.
std::size_t pack_by_lifetime(std::span<Lifetime> values) {
  std::vector<Lifetime> by_offset;
  by_offset.reserve(values.size());
  std::size_t size = 0;
  for (Lifetime& value : values) {
    for (const Lifetime& other : by_offset) {
      if (other.offset >= value.offset + value.bytes) break;
      if (other.last < value.first || value.last < other.first) continue;
      value.offset = std::max(value.offset, other.offset + detail::aligned_size(other.bytes));
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, value.offset, {}, &Lifetime::offset),
                     value);
    size = std::max(size, value.offset + value.bytes);
  }
  return size;
}

}  // namespace

int MemoryPlanner::add(std::size_t bytes) {
  slots_.push_back({.bytes = bytes});
  // Destructors call `release`, so it must not allocate.
  released_.reserve(slots_.capacity());
  return static_cast<int>(slots_.size() - 1);
}

void MemoryPlanner::pin(int slot, std::size_t region, WriteAccess access) {
  slots_[slot].home = Address{.region = region};
  slots_[slot].access = access;
}

void MemoryPlanner::release(int slot) noexcept {
  slots_[slot].is_released = true;
  released_.push_back(slot);
}

void MemoryPlanner::use(int slot, std::size_t step) {
  Slot& used = slots_[slot];
  if (!used.is_used) {
    used_.push_back(slot);
    used.first = step;
  }
  used.is_used = true;
  used.last = step;
}

void MemoryPlanner::use_all(std::size_t step) {
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot].is_released) use(slot, step);
  }
}

void MemoryPlanner::offer(int input, int output, WriteAccess needed) {
  offers_.push_back({input, output, slots_[output].first, needed});
}

void MemoryPlanner::share_in_place() {
  for (const Offer& offer : offers_) {
    Slot& input = slots_[offer.input];
    Slot& output = slots_[offer.output];
    const bool dies = input.is_released && input.last == offer.step;
    if (!dies || output.has_inherited || (input.home && input.access < offer.needed)) continue;
    input.has_bequeathed = true;
    output.has_inherited = true;
    output.first = input.first;
    output.home = input.home;
    output.access = input.access;
    accepted_.push_back(offer);
  }
  offers_.clear();
}

Needs MemoryPlanner::place() {
  share_in_place();
  Needs needs{.carried = pool_.size()};
  for (const int slot : released_) {
    if (!slots_[slot].is_used) return_to_pool(slots_[slot]);
  }
  for (const int slot : used_) slots_[slot].is_used = false;
  // The last of the slots that share memory stands for them all.
  std::erase_if(used_, [&](int slot) { return slots_[slot].has_bequeathed; });
  needs.scratch = place_in_scratch();
  place_in_pool();
  needs.pool = pool_.size();
  for (const Offer& offer : std::views::reverse(accepted_))
    slots_[offer.input].home = slots_[offer.output].home;
  used_.clear();
  released_.clear();
  accepted_.clear();
  return needs;
}

std::size_t MemoryPlanner::place_in_scratch() {
  std::vector<Lifetime> chosen;
  for (const int slot : used_) {
    const Slot& value = slots_[slot];
    if (!value.home && value.is_released && value.bytes >= least_packed_bytes)
      chosen.push_back({slot, value.first, value.last, value.bytes});
  }
  std::ranges::stable_sort(chosen, std::greater(), &Lifetime::bytes);
  chosen.resize(std::min(chosen.size(), most_packed));
  const std::size_t size = pack_by_lifetime(chosen);
  for (const Lifetime& value : chosen) slots_[value.slot].home = at_offset(Scratch, value.offset);
  return size;
}

void MemoryPlanner::place_in_pool() {
  std::vector<int> born;
  std::vector<int> dying;
  for (const int slot : used_) {
    if (!slots_[slot].home) born.push_back(slot);
    if (slots_[slot].is_released) dying.push_back(slot);
  }
  std::ranges::stable_sort(born, {}, [&](int slot) { return slots_[slot].first; });
  std::ranges::stable_sort(dying, {}, [&](int slot) { return slots_[slot].last; });
  auto next = dying.begin();
  for (const int slot : born) {
    Slot& value = slots_[slot];
    for (; next != dying.end() && slots_[*next].last < value.first; ++next)
      return_to_pool(slots_[*next]);
    value.home = at_offset(Pool, pool_.acquire(value.bytes));
  }
  for (; next != dying.end(); ++next) return_to_pool(slots_[*next]);
}

void MemoryPlanner::return_to_pool(const Slot& slot) {
  if (slot.home && slot.home->region == Pool) pool_.release(slot.home->offset, slot.bytes);
}

std::size_t OffsetPool::acquire(std::size_t bytes) {
  std::vector<std::size_t>& alike = free_[size_class(bytes)];
  if (alike.empty()) {
    alike.push_back(size_);
    size_ += std::size_t{1} << size_class(bytes);
  }
  const std::size_t offset = alike.back();
  alike.pop_back();
  return offset;
}

void OffsetPool::release(std::size_t offset, std::size_t bytes) {
  free_[size_class(bytes)].push_back(offset);
}

}  // namespace tenon::tracing
