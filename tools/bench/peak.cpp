// Prints, as JSON, the most f32 arithmetic and reading of memory that some threads do in a second.
#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/peak.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace peak::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;

// A result that is stored here cannot be optimised away.
std::atomic<float> sink;

template <std::size_t Count>
HWY_INLINE void keep(const std::array<V, Count>& sums) {
  V total = hn::Zero(D());
  HWY_UNROLL(24)
  for (const V& sum : sums) total = hn::Add(total, sum);
  sink = hn::ReduceSum(D(), total);
}

/// Returns the count of operations, at two for a multiply-add.
double multiply_and_add() {
  constexpr int steps = 1 << 20;
  // Enough to hide the latency of every unit, and few enough to stay in registers.
  constexpr std::size_t chains = HWY_ARCH_X86 ? 12 : 24;
  std::array<V, chains> sums;
  HWY_UNROLL(24)
  for (std::size_t chain = 0; chain < chains; ++chain) sums[chain] = hn::Iota(D(), chain + 2);
  const V half = hn::Set(D(), 0.5F);
  for (int step = 0; step < steps; ++step) {
    HWY_UNROLL(24)
    for (V& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  keep(sums);
  return 2.0 * steps * chains * static_cast<double>(hn::Lanes(D()));
}

/// Returns the count of bytes. A core fetches several streams at once faster than it does one.
double read_through(const float* values, std::size_t count) {
  constexpr std::size_t streams = 8;
  const std::size_t lanes = hn::Lanes(D());
  // An odd count of vectors keeps the streams in different sets of the caches.
  const std::size_t length = (((count / streams / lanes) - 1) | 1) * lanes;
  std::array<V, streams> sums;
  sums.fill(hn::Zero(D()));
  for (std::size_t index = 0; index < length; index += lanes) {
    HWY_UNROLL(8)
    for (std::size_t stream = 0; stream < streams; ++stream) {
      sums[stream] = hn::Add(sums[stream], hn::LoadU(D(), values + (stream * length) + index));
    }
  }
  keep(sums);
  return static_cast<double>(streams * length * sizeof(float));
}

}  // namespace
}  // namespace peak::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peak {
namespace {

HWY_EXPORT(multiply_and_add);
HWY_EXPORT(read_through);

using Clock = std::chrono::steady_clock;
/// Does one thread's share of a trial, and returns how much that was.
using Work = std::function<double(int thread)>;

/// In billions a second, from the best of the trials, in each of which all threads work at once.
double best_rate(int threads, int trials, const Work& work) {
  double best = 0;
  std::atomic<double> amount = 0;
  Clock::time_point start = Clock::now();
  std::barrier trial_end(threads, [&]() noexcept {
    const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
    best = std::max(best, amount.exchange(0) / taken.count());
    start = Clock::now();
  });
  std::vector<std::jthread> workers;
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      for (int trial = 0; trial < trials; ++trial) {
        amount += work(thread);
        trial_end.arrive_and_wait();
      }
    });
  }
  workers.clear();
  return best;
}

double gflops(int threads) {
  return best_rate(threads, 60, [](int) { return HWY_DYNAMIC_DISPATCH(multiply_and_add)(); });
}

double read_gb_per_s(int threads) {
  // Half a gibibyte, which is far more than the caches hold.
  constexpr std::size_t count = std::size_t{1} << 27;
  const hwy::AlignedVector<float> values(count, 1.0F);
  const std::size_t share = count / threads / HWY_ALIGNMENT * HWY_ALIGNMENT;
  return best_rate(threads, 8, [&](int thread) {
    return HWY_DYNAMIC_DISPATCH(read_through)(values.data() + (thread * share), share);
  });
}

}  // namespace
}  // namespace peak

int main(int count, char** arguments) {
  const int threads = count == 2 ? std::atoi(arguments[1]) : 0;
  if (threads < 1 || threads > 1024) {
    std::fputs("usage: tenon-peak THREADS, from 1 to 1024\n", stderr);
    return 2;
  }
  std::printf("{\"gflops\": %.2f, \"read_gb_per_s\": %.2f}\n", peak::gflops(threads),
              peak::read_gb_per_s(threads));
}
#endif
