// What keeps the library working in the child of a fork, which has only the thread that forked.
#pragma once

#include <cstddef>
#include <mutex>

namespace tenon::detail {

/// Is positive, and changes in the child.
int process_generation();

/// A fork waits until none is held, so the child finds them all free and their data whole.
class Mutex {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  std::mutex mutex_;
};

/// Keeps forks out of a call into a library that has locks of its own. Any number of threads may
/// hold one at once, and a fork waits only for those that came before it. So a holder must not take
/// another, lock a `Mutex`, or wait for a thread that might.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

 private:
  std::size_t stripe_;
};

}  // namespace tenon::detail
