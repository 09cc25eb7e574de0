// Neither the threads nor the locks of BLIS and LAPACK may show through tenon.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "core/axes.hpp"
#include "core/parallel/fork.hpp"
#include "kernels/gemm/blis.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "support/array.hpp"
#include "tenon/capability.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/linear_algebra.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Tensor noise(int64_t side) {
  return Generator(side).normal({side, side}, {.dtype = DType::F64});
}

/// `matmul` would leave BLIS out at these sizes.
Tensor square_on_blis(const Tensor& x) {
  const kernels::MatrixStack stack = kernels::as_matrix(detail::layout_of(x));
  const Capability row = capability(Op::DotGeneral, x.dtype());
  return detail::dispatch(
      {.name = "square", .row = row, .inputs = std::array{x, x}, .shape = x.shape()}, {},
      [&](const detail::Signature&) {
        return kernels::prepare_blis(stack, stack, {row, {stack}});
      });
}

/// Whether a child could do `work`, and found it right.
bool succeeds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

std::jthread repeating(const std::function<void()>& work) {
  return std::jthread([work](const std::stop_token& token) {
    while (!token.stop_requested()) work();
  });
}

void check_forks_during(const std::function<Tensor()>& compute, int forks) {
  set_threads(2);
  const Tensor expected = compute();
  const std::array callers{repeating(compute), repeating(compute)};
  for (int round = 0; round < forks; ++round)
    REQUIRE(succeeds_in_child([&] { return same_bits(compute(), expected); }));
}

int64_t count_threads() {
  return std::distance(fs::directory_iterator("/proc/self/task"), fs::directory_iterator());
}

// BLIS reads its environment once, so the next test runs this in new processes.
TEST_CASE("one thread stays one", "[.]") {
  set_threads(1);
  // BLIS joins its threads before it returns, so they must be counted meanwhile.
  std::atomic<int64_t> most = 0;
  const std::jthread watcher = repeating([&] { most = std::max(most.load(), count_threads()); });
  const int64_t before = count_threads();
  const Tensor x = noise(260);
  for (int round = 0; round < 3; ++round) square_on_blis(x);
  if (has_lapack) {
    const Tensor small = noise(140);
    std::ignore = inv(small);
    std::ignore = qr(small);
    std::ignore = svd(small);
    std::ignore = eigh(small);
  }
  CHECK(most <= before);
}

TEST_CASE("no variable of the environment starts a thread in BLIS") {
  for (const std::string_view variables :
       {"OMP_NUM_THREADS=2", "BLIS_NUM_THREADS=2", "BLIS_NT=2 BLIS_THREAD_IMPL=pthreads",
        "BLIS_JC_NT=2", "BLIS_IC_NT=2 BLIS_JR_NT=2"}) {
    const std::string command =
        fmt::format("{} /proc/{}/exe 'one thread stays one' >/dev/null", variables, getpid());
    CAPTURE(variables);
    CHECK(std::system(command.c_str()) == 0);
  }
}

TEST_CASE("the child of a fork can multiply, though other threads were inside BLIS") {
  // Small products spend more of their time under BLIS's locks.
  for (const int64_t side : {8, 260}) {
    const Tensor x = noise(side);
    check_forks_during([&] { return square_on_blis(x); }, side == 8 ? 150 : 5);
  }
}

#ifndef TENON_WITHOUT_LAPACK

TEST_CASE("the child of a fork can factor, though other threads were factoring") {
  const Tensor x = noise(48);
  check_forks_during([&] { return inv(x); }, 60);
  check_forks_during([&] { return eigh(svd(x).u).eigenvectors; }, 30);
}

#endif

TEST_CASE("a fork waits for guards, and overlapping ones do not starve it") {
  std::atomic<int> entries = 0;
  std::atomic<int> inside = 0;
  // Each holder stays until another has come, unless that is kept out for long.
  const auto relay = [&] {
    const detail::ForkGuard guard;
    ++inside;
    const int entry = ++entries;
    for (int waits = 0; entries == entry && waits < 50; ++waits) std::this_thread::sleep_for(1ms);
    --inside;
  };
  const std::array holders{repeating(relay), repeating(relay)};
  for (int round = 0; round < 3; ++round) {
    for (const int seen = entries; entries < seen + 4;) std::this_thread::sleep_for(1ms);
    CHECK(succeeds_in_child([&] {
      const detail::ForkGuard guard;
      return inside == 0;
    }));
  }
}

TEST_CASE("a fork lets the holder of a mutex wait for a thread that needs a guard") {
  detail::Mutex mutex;
  std::atomic<bool> is_held = false;
  std::atomic<bool> has_worked = false;
  const std::jthread holder([&](const std::stop_token& token) {
    std::unique_lock lock(mutex);
    is_held = true;
    std::this_thread::sleep_for(50ms);
    std::thread([&] {
      const detail::ForkGuard guard;
      has_worked = true;
    }).join();
    lock.unlock();
    // In the child, TSan would take a thread that had ended by the fork for a leak.
    while (!token.stop_requested()) std::this_thread::sleep_for(1ms);
  });
  while (!is_held) std::this_thread::yield();
  CHECK(succeeds_in_child([&] { return has_worked.load(); }));
}

}  // namespace
}  // namespace tenon::test
