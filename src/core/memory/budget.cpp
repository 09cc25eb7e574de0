#include "core/memory/budget.hpp"

#include <algorithm>
#include <set>

#include "core/parallel/fork.hpp"
#include "core/parallel/machine.hpp"

namespace tenon::detail {
namespace {

constexpr int greatest_depth = 200;
/// Below this, rounding a size up or adding two cannot overflow.
constexpr std::size_t most_bytes = std::size_t{1} << 62;
/// Any machine has this much, so small tensors need not ask it.
constexpr std::size_t surely_there = std::size_t{1} << 20;

thread_local MemoryBudget* current = nullptr;

Limits resolved(Limits limits) {
  if (limits.rank < 0 || limits.rank > max_rank)
    reject("the limit on the rank must be from 0 to {}, not {}", max_rank, limits.rank);
  if (limits.depth < 0 || limits.depth > greatest_depth)
    reject("the limit on the depth must be from 0 to {}, not {}", greatest_depth, limits.depth);
  limits.bytes = std::min(limits.bytes == 0 ? usable_memory() : limits.bytes, most_bytes);
  return limits;
}

void check_fit(std::size_t bytes, std::size_t used, std::size_t limit) {
  if (bytes <= limit - used) return;
  fail(ErrorCode::LimitExceeded, "{} bytes{} are past the memory limit of {}", bytes,
       used == 0 ? "" : fmt::format(", with {} in use,", used), limit);
}

/// More than the machine has is a lack of memory, unless the user has set a limit.
void check_possible(std::size_t bytes) {
  if (bytes > surely_there && bytes > usable_memory())
    fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", bytes);
}

}  // namespace

MemoryBudget::Scope::Scope(std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)), outer_(std::exchange(current, budget_.get())) {}

MemoryBudget::Scope::~Scope() {
  current = outer_;
}

std::shared_ptr<MemoryBudget> MemoryBudget::current_or(const std::shared_ptr<MemoryBudget>& other) {
  if (current != nullptr) return current->shared_from_this();
  return other ? other : std::make_shared<MemoryBudget>(Limits());
}

struct MemoryBudget::Watched {
  Mutex mutex;
  std::set<std::weak_ptr<IdleMemory>, std::owner_less<>> holders;
};

MemoryBudget::MemoryBudget(const Limits& limits)
    : limits_(resolved(limits)), watched_(std::make_unique<Watched>()) {}

MemoryBudget::~MemoryBudget() = default;

void MemoryBudget::watch(std::weak_ptr<IdleMemory> idle) {
  const std::scoped_lock lock(watched_->mutex);
  std::erase_if(watched_->holders, std::mem_fn(&std::weak_ptr<IdleMemory>::expired));
  watched_->holders.insert(std::move(idle));
}

void MemoryBudget::release_idle_memory() {
  const std::scoped_lock lock(watched_->mutex);
  for (const std::weak_ptr<IdleMemory>& holder : watched_->holders) {
    if (const std::shared_ptr<IdleMemory> idle = holder.lock()) idle->release();
  }
}

void MemoryBudget::take(std::size_t bytes) {
  if (bytes <= limits_.bytes && bytes > limits_.bytes - used()) release_idle_memory();
  std::size_t before = used();
  do {
    check_fit(bytes, before, limits_.bytes);
  } while (!used_.compare_exchange_weak(before, before + bytes, std::memory_order_relaxed));
}

Charge& Charge::operator=(Charge&& other) noexcept {
  const Charge old(std::move(*this));
  budget_ = std::move(other.budget_);
  bytes_ = other.bytes_;
  return *this;
}

void Charge::add(std::size_t bytes) {
  if (!budget_ && current != nullptr) budget_ = current->shared_from_this();
  if (!budget_ || budget_->limits().bytes == usable_memory()) check_possible(bytes);
  if (!budget_) return;
  budget_->take(bytes);
  bytes_ += bytes;
}

const Limits& limits() {
  static constexpr Limits defaults;
  return current != nullptr ? current->limits() : defaults;
}

void check_room(std::size_t count, std::size_t item_bytes) {
  std::size_t bytes = 0;
  const Charge trial(__builtin_mul_overflow(count, item_bytes, &bytes) ? SIZE_MAX : bytes);
}

void check_rank(std::size_t rank) {
  if (std::cmp_greater(rank, limits().rank))
    fail(ErrorCode::LimitExceeded, "rank {} is past the limit of {}", rank, limits().rank);
}

void check_depth(std::string_view what, int depth) {
  if (depth > limits().depth)
    fail(ErrorCode::LimitExceeded, "{} nest deeper than {}", what, limits().depth);
}

}  // namespace tenon::detail

namespace tenon {

LimitGuard::LimitGuard(const Limits& limits)
    : budget_(std::make_shared<detail::MemoryBudget>(limits)),
      outer_(std::exchange(detail::current, budget_.get())) {}

LimitGuard::~LimitGuard() {
  detail::current = outer_;
}

std::size_t LimitGuard::bytes_in_use() const {
  return budget_->used();
}

}  // namespace tenon
