// Every cut covers its work once, and gives many threads enough to share.
#include "core/parallel/partitioner.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <random>
#include <vector>

#include "core/parallel/scheduler.hpp"

namespace tenon::test {
namespace {

using namespace detail;
using std::int64_t;

/// Runs each job on the caller.
struct TaskCounter : Scheduler {
  void run(int64_t count, ThreadPool::Task task) override {
    tasks = count;
    for (int64_t index = 0; index < count; ++index) task(index);
  }

  int64_t tasks = 1;
};

TEST_CASE("tiles cover a grid once, within their bounds and at their granules") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test is to repeat
  const auto draw = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  TaskCounter counter;
  for (int round = 0; round < 300; ++round) {
    ThreadPool threads(static_cast<int>(draw(1, 64)));
    const auto axis = [&] {
      return Grid::Axis{draw(0, 70), draw(1, 90), draw(1, 9), Cost::of_bytes(draw(0, 9999))};
    };
    const Grid grid{draw(1, 3), axis(), axis(), Cost::of_bytes(draw(0, 9999))};
    std::vector<int> visits(grid.batch * grid.rows.size * grid.columns.size);
    bool all_fit = true;
    const auto fits = [](const Range& range, const Grid::Axis& own) {
      return range.count > 0 && range.first % own.granule == 0 &&
             range.count < own.most + own.granule;
    };
    parallel_tiles(threads, grid, [&](int64_t batch, const Region& region) {
      all_fit &= fits(region.rows, grid.rows) && fits(region.columns, grid.columns);
      for (int64_t row = region.rows.first; row < region.rows.end(); ++row) {
        for (int64_t column = region.columns.first; column < region.columns.end(); ++column)
          ++visits.at((((batch * grid.rows.size) + row) * grid.columns.size) + column);
      }
    });
    CHECK(all_fit);
    CHECK(std::ranges::count(visits, 1) == std::ssize(visits));
  }
}

TEST_CASE("little work stays on its thread, and much is shared by all") {
  ThreadPool threads(16);
  const auto tasks_for = [&](Cost each) {
    TaskCounter counter;
    int64_t next = 0;
    parallel_for(threads, 1000, each,
                 [&](Range range) { next = range.first == next ? range.end() : -1; });
    CHECK(next == 1000);
    return counter.tasks;
  };
  CHECK(tasks_for(Cost::of_scalar_steps(1)) == 1);
  CHECK(tasks_for(least_task) >= 4 * threads.size());
}

}  // namespace
}  // namespace tenon::test
