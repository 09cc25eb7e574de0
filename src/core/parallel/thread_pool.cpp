#include "core/parallel/thread_pool.hpp"

#include <hwy/cache_control.h>

#include <cfenv>
#include <chrono>
#include <exception>
#include <thread>
#include <tuple>
#include <vector>

#include "core/fail.hpp"
#include "core/parallel/fork.hpp"
#include "core/parallel/machine.hpp"
#include "core/parallel/scheduler.hpp"
#include "tenon/stop.hpp"

namespace tenon::detail {
namespace {

/// Long enough to bridge the serial work between the steps of a model.
constexpr std::chrono::microseconds spin_time{300};

thread_local Scheduler* stand_in = nullptr;

/// Returns once `word` differs from `old`.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  for (unsigned spins = 1; word.load(std::memory_order_acquire) == old; ++spins) {
    hwy::Pause();
    if (spins % 64 == 0 && std::chrono::steady_clock::now() > deadline) word.wait(old);
  }
}

}  // namespace

/// The workers, and the one job that they share.
class ThreadPool::Team {
 public:
  explicit Team(int size) : shares_(size) {
    workers_.reserve(size - 1);
    try {
      for (int member = 1; member < size; ++member) {
        workers_.emplace_back([this, member] { serve(member); });
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The members that did start take over the shares of those that did not.
    }
  }

  ~Team() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return static_cast<int>(shares_.size()); }
  bool is_inherited() const { return generation_ != process_generation(); }

  void run(std::int64_t count, const Task& task) {
    // A member starts on the same part of every job, which is still in its cache from the last.
    for (int member = 0; member < size(); ++member) {
      shares_[member].next.store(count * member / size(), std::memory_order_relaxed);
      shares_[member].end = count * (member + 1) / size();
    }
    task_ = &task;
    is_stoppable_ = current_stop != nullptr;
    std::fegetenv(&floating_point_mode_);
    next_adopted_.store(0, std::memory_order_relaxed);
    gate_.fetch_or(open_bit, std::memory_order_release);
    announce();
    work(0);
    // A worker that has not yet joined is shut out, so the caller never waits for one to wake.
    std::uint32_t inside = gate_.fetch_and(~open_bit) & ~open_bit;
    if (is_stoppable_) watch_for_stop();
    for (; inside != 0; inside = gate_.load()) await_change(gate_, inside);
    if (failed_.load(std::memory_order_relaxed)) {
      failed_ = false;
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

 private:
  static constexpr std::uint32_t open_bit = 1U << 31;

  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void announce() {
    ++epoch_;
    epoch_.notify_all();
  }

  /// A worker that comes too late counts as inside for a moment, which is harmless.
  bool join_job() {
    if ((gate_.load() & open_bit) == 0) return false;
    if ((gate_.fetch_add(1) & open_bit) != 0) return true;
    leave_job();
    return false;
  }

  void leave_job() {
    if (--gate_ == 0) gate_.notify_one();
  }

  void serve(int member) {
    for (std::uint32_t seen = 0;;) {
      await_change(epoch_, seen);
      seen = epoch_.load();
      if (stopping_) return;
      if (!join_job()) continue;
      std::fesetenv(&floating_point_mode_);
      // The failure of the caller ends a task that checks for a stop.
      const StopGuard guard(is_stoppable_ ? Stop{.is_requested = [this] { return failed_.load(); }}
                                          : Stop());
      work(member);
      leave_job();
    }
  }

  /// Says whether anything was left of it.
  bool drain(Share& share) {
    for (bool has_worked = false;; has_worked = true) {
      const std::int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (index >= share.end || failed_.load(std::memory_order_relaxed)) return has_worked;
      check_stop();
      (*task_)(index);
    }
  }

  /// Does the member's own share, and then adopts others. Each is adopted once, so no member visits
  /// them all. A worker leaves after a few that are done, and the caller sees to the rest.
  void work(int member) {
    try {
      drain(shares_[member]);
      for (int misses = 0; member == 0 || misses < most_adoption_misses;) {
        const int adopted = next_adopted_.fetch_add(1, std::memory_order_relaxed);
        if (adopted >= size()) break;
        if (adopted == member || !drain(shares_[adopted])) ++misses;
      }
    } catch (...) {
      note_failure();
    }
  }

  /// Waits for the workers, on the only thread that may consult the caller's stop.
  void watch_for_stop() {
    const auto start = std::chrono::steady_clock::now();
    try {
      while (gate_.load() != 0) {
        check_stop();
        if (std::chrono::steady_clock::now() - start > spin_time)
          std::this_thread::sleep_for(spin_time);
      }
    } catch (...) {
      note_failure();
    }
  }

  void note_failure() {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }

  alignas(64) std::atomic<std::uint32_t> epoch_ = 0;
  /// `open_bit` while workers may join the job, plus the number that are working on it.
  std::atomic<std::uint32_t> gate_ = 0;
  const Task* task_ = nullptr;
  bool is_stoppable_ = false;
  std::fenv_t floating_point_mode_{};
  alignas(64) std::atomic<int> next_adopted_ = 0;
  alignas(64) std::atomic<bool> failed_ = false;
  std::atomic<bool> stopping_ = false;
  int generation_ = process_generation();
  std::exception_ptr failure_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
};

Scheduler::Scheduler() : outer_(std::exchange(stand_in, this)) {}

Scheduler::~Scheduler() {
  stand_in = outer_;
}

ThreadPool::ThreadPool(int size) {
  resize(size);
}

ThreadPool::~ThreadPool() {
  if (team_ && team_->is_inherited()) std::ignore = team_.release();
}

void ThreadPool::resize(int size) {
  if (size < 0 || size > max_threads) {
    reject("the thread count must be from 0 to {}, not {}", max_threads, size);
  }
  size_ = size == 0 ? usable_cpus() : size;
}

void ThreadPool::run_many(std::int64_t count, Task task) {
  const int members = size();
  if (stand_in != nullptr && members != 1) return stand_in->run(count, task);
  const int generation = members == 1 ? 0 : process_generation();
  if (count == 0 || members == 1 ||
      busy_.exchange(generation, std::memory_order_acquire) == generation) {
    for (std::int64_t index = 0; index < count; ++index) {
      check_stop();
      task(index);
    }
    return;
  }
  const auto release = [](std::atomic<int>* busy) { busy->store(0, std::memory_order_release); };
  const std::unique_ptr<std::atomic<int>, decltype(release)> claim(&busy_, release);
  // Threads of another process cannot be joined.
  if (team_ && team_->is_inherited()) std::ignore = team_.release();
  if (!team_ || team_->size() != members) team_ = std::make_unique<Team>(members);
  team_->run(count, task);
}

}  // namespace tenon::detail
