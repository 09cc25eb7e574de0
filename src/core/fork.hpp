// What keeps the library working in the child of a fork, which has only the thread that forked.
#pragma once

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

}  // namespace tenon::detail
