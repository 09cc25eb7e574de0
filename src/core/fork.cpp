#include "core/fork.hpp"

#include <pthread.h>

#include <atomic>

namespace tenon::detail {
namespace {

std::atomic<int> generation = 1;
/// Holders of a mutex read it, and a fork writes it. It prefers readers, so mutexes may nest.
pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

void before_fork() {
  pthread_rwlock_wrlock(&gate);
}

void in_parent() {
  pthread_rwlock_unlock(&gate);
}

/// The lock belongs to a thread with another id, so it cannot be unlocked.
void in_child() {
  pthread_rwlock_init(&gate, nullptr);
  ++generation;
}

void watch_forks() {
  [[maybe_unused]] static const int registered = pthread_atfork(before_fork, in_parent, in_child);
}

}  // namespace

int process_generation() {
  watch_forks();
  return generation.load(std::memory_order_relaxed);
}

void Mutex::lock() {
  watch_forks();
  pthread_rwlock_rdlock(&gate);
  mutex_.lock();
}

bool Mutex::try_lock() {
  watch_forks();
  if (pthread_rwlock_tryrdlock(&gate) != 0) return false;
  if (mutex_.try_lock()) return true;
  pthread_rwlock_unlock(&gate);
  return false;
}

void Mutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&gate);
}

}  // namespace tenon::detail
