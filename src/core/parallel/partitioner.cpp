#include "core/parallel/partitioner.hpp"

#include <tuple>

#include "core/integer_math.hpp"

namespace tenon::detail {
namespace {

using std::int64_t;

/// Bounds the wait for the last task of a job, and for a stop to be seen.
constexpr Cost longest_task{65536};
/// Enough for the other threads to take over from one that is late.
constexpr int64_t tasks_per_thread = 8;
/// Of handing out a tile and setting it up.
constexpr Cost tile_overhead{128};

struct Cut {
  int64_t height;
  int64_t width;
  int64_t down;
  int64_t across;
  Cost tile;
};

int64_t even_length(const Grid::Axis& axis, int64_t pieces) {
  return round_up(divide_up(axis.size, pieces), axis.granule);
}

Cut cut_into(const Grid& grid, int64_t down, int64_t across) {
  const auto length = [](const Grid::Axis& axis, int64_t pieces) {
    return even_length(axis, std::max(pieces, divide_up(axis.size, axis.most)));
  };
  const int64_t height = length(grid.rows, down);
  const int64_t width = length(grid.columns, across);
  const int64_t rows = std::min(height, grid.rows.size);
  const int64_t columns = std::min(width, grid.columns.size);
  return {height, width, divide_up(grid.rows.size, height), divide_up(grid.columns.size, width),
          (grid.element * rows * columns) + (grid.rows.overhead * rows) +
              (grid.columns.overhead * columns)};
}

/// Whole rounds of tiles, and half a tile for threads that do not keep in step.
double finishing_time(const Grid& grid, const Cut& cut, int threads) {
  const int64_t rounds = divide_up(grid.batch * cut.down * cut.across, threads);
  return (cut.tile + tile_overhead).nanoseconds * (static_cast<double>(rounds) + 0.5);
}

Cut best_cut(const Grid& grid, const ThreadPool& pool) {
  Cut best = cut_into(grid, 1, 1);
  const int threads = useful_threads(pool, best.tile * grid.batch * best.down * best.across);
  if (threads == 1) return best;
  const int64_t most_tiles = divide_up(threads * tasks_per_thread, grid.batch);
  const int64_t most_down = std::min(most_tiles, divide_up(grid.rows.size, grid.rows.granule));
  double soonest = finishing_time(grid, best, threads);
  for (int64_t down = best.down; down <= most_down; down += 1 + (down / 4)) {
    for (int64_t tiles = most_tiles; tiles >= down && 2 * tiles * grid.batch > threads;
         tiles /= 2) {
      const Cut cut = cut_into(grid, down, tiles / down);
      const double time = finishing_time(grid, cut, threads);
      if (time < soonest) std::tie(best, soonest) = std::pair(cut, time);
    }
  }
  return best;
}

}  // namespace

int useful_threads(const ThreadPool& threads, Cost total) {
  return static_cast<int>(
      std::clamp<double>(total.nanoseconds / least_task.nanoseconds, 1, threads.size()));
}

void parallel_for(ThreadPool& threads, int64_t count, Cost each, FunctionRef<void(Range)> work) {
  if (count == 0) return;
  const double total = (each * count).nanoseconds;
  if (count == 1 || total < 2 * least_task.nanoseconds) return work({0, count});
  const int team = threads.size();
  const double wanted = std::max(team == 1 ? 1.0 : static_cast<double>(team * tasks_per_thread),
                                 total / longest_task.nanoseconds);
  auto tasks = static_cast<int64_t>(
      std::min({wanted, total / least_task.nanoseconds, static_cast<double>(count)}));
  if (tasks > team && tasks < count) tasks -= tasks % team;
  const int64_t length = count / tasks;
  const int64_t longer = count % tasks;
  // The longer ranges are spaced evenly, so that no thread's share has them all.
  const auto start = [&](int64_t task) {
    return (task * length) + static_cast<int64_t>(static_cast<__int128_t>(task) * longer / tasks);
  };
  threads.run(tasks, [&](int64_t task) {
    const int64_t first = start(task);
    work({first, start(task + 1) - first});
  });
}

void parallel_tiles(ThreadPool& threads, const Grid& grid,
                    FunctionRef<void(int64_t, const Region&)> work) {
  const int64_t rows = grid.rows.size;
  const int64_t columns = grid.columns.size;
  if (grid.batch == 0 || rows == 0 || columns == 0) return;
  const Cut cut = best_cut(grid, threads);
  const int64_t tiles = cut.down * cut.across;
  // Neighbouring tiles share the side that costs more, so each thread reads only its part of that.
  const bool columns_lead =
      (grid.columns.overhead * columns).nanoseconds > (grid.rows.overhead * rows).nanoseconds;
  parallel_for_each(threads, grid.batch * tiles, cut.tile, [&](int64_t index) {
    const int64_t tile = index % tiles;
    const int64_t row = columns_lead ? tile % cut.down : tile / cut.across;
    const int64_t column = columns_lead ? tile / cut.down : tile % cut.across;
    work(index / tiles, {piece(row * cut.height, cut.height, rows),
                         piece(column * cut.width, cut.width, columns)});
  });
}

}  // namespace tenon::detail
