// Standing in for the workers of a thread pool, to study a schedule.
#pragma once

#include "core/parallel/thread_pool.hpp"

namespace tenon::detail {

/// A worker that has found this many adopted shares done leaves the job.
inline constexpr int most_adoption_misses = 4;

/// While one lives, it gets the jobs that this thread would share with others.
class Scheduler {
 public:
  Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler();

  virtual void run(std::int64_t count, ThreadPool::Task task) = 0;

 private:
  Scheduler* outer_;
};

}  // namespace tenon::detail
