#include "core/parallel/thread_pool.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cfenv>
#include <filesystem>
#include <latch>
#include <thread>
#include <vector>

namespace tenon::test {
namespace {

using detail::ThreadPool;

bool runs_each_index_once(ThreadPool& pool, int count) {
  std::vector<std::atomic<int>> visits(count);
  pool.run(count, [&](std::int64_t index) { ++visits[index]; });
  return std::ranges::all_of(visits, [](int number) { return number == 1; });
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_CASE("a pool runs each index once") {
  ThreadPool pool(4);
  for (int count = 0; count < 200; ++count) CHECK(runs_each_index_once(pool, count));
}

TEST_CASE("a pool of one starts no thread") {
  const std::ptrdiff_t before = thread_count();
  ThreadPool pool(1);
  CHECK(runs_each_index_once(pool, 100));
  CHECK(thread_count() == before);
}

TEST_CASE("a pool may be called from its own tasks and from many threads") {
  ThreadPool pool(3);
  std::atomic<int> right = 0;
  const auto nested = [&] {
    pool.run(20, [&](std::int64_t) { right += runs_each_index_once(pool, 9) ? 1 : 0; });
  };
  std::thread other(nested);
  nested();
  other.join();
  CHECK(right == 40);
}

TEST_CASE("an exception in a task reaches the caller, and the pool goes on") {
  ThreadPool pool(3);
  const auto task = [](std::int64_t index) {
    if (index == 77) throw std::range_error("77");
  };
  CHECK_THROWS_AS(pool.run(100, task), std::range_error);
  CHECK(runs_each_index_once(pool, 100));
}

TEST_CASE("every thread computes in the caller's floating-point mode") {
  ThreadPool pool(2);
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    std::latch both(2);
    std::atomic<int> agreeing = 0;
    pool.run(2, [&](std::int64_t) {
      both.arrive_and_wait();
      agreeing += std::fegetround() == mode ? 1 : 0;
    });
    CHECK(agreeing == 2);
    CHECK(std::fegetround() == mode);
  }
}

TEST_CASE("a pool works in the child of a fork") {
  ThreadPool pool(3);
  REQUIRE(runs_each_index_once(pool, 50));
  const pid_t child = fork();
  if (child == 0) _exit(runs_each_index_once(pool, 50) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace tenon::test
