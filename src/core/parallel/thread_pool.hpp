// Runs the tasks of a step on several threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/function_ref.hpp"
#include "core/parallel/stop.hpp"

namespace tenon::detail {

inline constexpr int max_threads = 1024;

class ThreadPool {
 public:
  using Task = FunctionRef<void(std::int64_t)>;

  /// `size` counts the caller; 0 means `usable_cpus`. Workers start when
  /// they are first needed, spin briefly after a job, and then sleep.
  explicit ThreadPool(int size);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return size_.load(std::memory_order_relaxed); }
  void resize(int size);

  /// For the partitioner. Calls `task` for each index below `count`, in the caller's floating-point
  /// mode, and rethrows the first exception. While the pool is busy, a nested or concurrent call
  /// runs on its caller. The caller checks for a stop between its tasks.
  void run(std::int64_t count, Task task) {
    if (count == 1) {
      task(0);
    } else {
      run_many(count, task);
    }
  }

 private:
  class Team;

  void run_many(std::int64_t count, Task task);

  std::atomic<int> size_ = 1;
  /// The generation of the process in which a job is under way, or 0.
  std::atomic<int> busy_ = 0;
  std::unique_ptr<Team> team_;
};

}  // namespace tenon::detail
