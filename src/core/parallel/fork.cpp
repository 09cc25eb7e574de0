#include "core/parallel/fork.hpp"

#include <pthread.h>

#include <array>
#include <atomic>

namespace tenon::detail {
namespace {

std::atomic<int> generation = 1;
/// Holders of a mutex read it, and a fork writes it. It prefers readers, so mutexes may nest.
pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

/// The same for guards. Threads are spread over several, so that short calls share no cache line.
struct alignas(64) Stripe {
  pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
};
constinit std::array<Stripe, 16> stripes;
/// Set while a fork has `gate`. Guards then queue there, or overlapping ones would starve the fork.
std::atomic<bool> is_forking = false;

std::size_t own_stripe() {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t stripe = threads_seen++ % stripes.size();
  return stripe;
}

/// Mutexes come first, since the holder of one may be waiting for workers that need guards.
void before_fork() {
  pthread_rwlock_wrlock(&gate);
  is_forking = true;
  for (Stripe& stripe : stripes) pthread_rwlock_wrlock(&stripe.gate);
}

void in_parent() {
  for (Stripe& stripe : stripes) pthread_rwlock_unlock(&stripe.gate);
  is_forking = false;
  pthread_rwlock_unlock(&gate);
}

/// The locks belong to a thread with another id, so they cannot be unlocked.
void in_child() {
  for (Stripe& stripe : stripes) pthread_rwlock_init(&stripe.gate, nullptr);
  is_forking = false;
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

ForkGuard::ForkGuard() : stripe_(own_stripe()) {
  watch_forks();
  if (is_forking) {
    pthread_rwlock_rdlock(&gate);
    pthread_rwlock_unlock(&gate);
  }
  pthread_rwlock_rdlock(&stripes[stripe_].gate);
}

ForkGuard::~ForkGuard() {
  pthread_rwlock_unlock(&stripes[stripe_].gate);
}

}  // namespace tenon::detail
