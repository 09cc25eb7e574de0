// The limits that hold on a thread, and the bytes that count against them.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include "core/fail.hpp"
#include "tenon/limits.hpp"

namespace tenon::detail {

/// Holds memory only to save time later.
class IdleMemory {
 public:
  IdleMemory() = default;
  IdleMemory(const IdleMemory&) = delete;
  IdleMemory& operator=(const IdleMemory&) = delete;
  virtual ~IdleMemory() = default;

  /// Frees it. Any thread may call this at any time.
  virtual void release() = 0;
};

class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  /// Makes a budget the current one of this thread. With null, nothing counts.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<MemoryBudget> budget);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    std::shared_ptr<MemoryBudget> budget_;
    MemoryBudget* outer_;
  };

  /// The current one, or else `other`, or else a new one with the default limits.
  static std::shared_ptr<MemoryBudget> current_or(
      const std::shared_ptr<MemoryBudget>& other = nullptr);

  explicit MemoryBudget(const Limits& limits);
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  const Limits& limits() const { return limits_; }
  std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  /// While `idle` lives, it is released before any request is refused.
  void watch(std::weak_ptr<IdleMemory> idle);
  /// Throws, and takes nothing, if they do not fit.
  void take(std::size_t bytes);
  void give_back(std::size_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }

 private:
  struct Watched;

  void release_idle_memory();

  Limits limits_;
  std::atomic<std::size_t> used_ = 0;
  std::unique_ptr<Watched> watched_;
};

/// Bytes that count against the budget of the thread that asked for them, while this lives.
/// Without a budget, each request is held to the default limit by itself.
class Charge {
 public:
  Charge() = default;
  explicit Charge(std::size_t bytes) { add(bytes); }
  Charge(Charge&& other) noexcept = default;
  Charge& operator=(Charge&& other) noexcept;
  ~Charge() {
    if (budget_) budget_->give_back(bytes_);
  }

  void add(std::size_t bytes);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t bytes_ = 0;
};

/// Calls `action` under `MemoryBudget::current_or(other)`, and `within_memory`. It begins each
/// public call that a file or a model steers.
template <class Action>
decltype(auto) within(const std::shared_ptr<MemoryBudget>& other, const Action& action) {
  return within_memory([&]() -> decltype(auto) {
    const MemoryBudget::Scope scope(MemoryBudget::current_or(other));
    return action();
  });
}

/// Those of the current budget, or the defaults.
const Limits& limits();

/// Throws unless that many items would fit. It goes before a standard container whose size a file
/// or a model chooses.
void check_room(std::size_t count, std::size_t item_bytes);
void check_rank(std::size_t rank);
/// `what` are the things that nest.
void check_depth(std::string_view what, int depth);

}  // namespace tenon::detail
