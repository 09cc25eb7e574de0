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

/// `total * part / parts`, without overflow.
int64_t share(int64_t total, int64_t part, int64_t parts) {
  return static_cast<int64_t>(static_cast<__int128_t>(total) * part / parts);
}

/// An axis in tiles that share its granules evenly. The last has the most, since its last granule
/// may be short.
struct AxisCut {
  AxisCut(const Grid::Axis& axis, int64_t wanted)
      : size(axis.size),
        granule(axis.granule),
        granules(divide_up(size, granule)),
        tiles(std::clamp(wanted, divide_up(granules, divide_up(axis.most, granule)), granules)) {}

  int64_t start(int64_t tile) const { return share(granules, tile, tiles) * granule; }
  Range at(int64_t tile) const { return piece(start(tile), start(tile + 1) - start(tile), size); }
  int64_t longest() const {
    return std::max(at(tiles - 1).count,
                    tiles == 1 ? 0 : divide_up(start(tiles - 1) / granule, tiles - 1) * granule);
  }

  int64_t size;
  int64_t granule;
  int64_t granules;
  int64_t tiles;
};

struct Cut {
  Cut(const Grid& grid, int64_t down, int64_t across)
      : rows(grid.rows, down),
        columns(grid.columns, across),
        tiles(rows.tiles * columns.tiles),
        tile(grid.cost_of(rows.longest(), columns.longest())) {}

  AxisCut rows;
  AxisCut columns;
  int64_t tiles;
  Cost tile;
};

/// Whole rounds of tiles, and half a tile for threads that do not keep in step.
double finishing_time(const Grid& grid, const Cut& cut, int threads) {
  const int64_t rounds = divide_up(grid.batch * cut.tiles, threads);
  return (cut.tile + tile_overhead).nanoseconds * (static_cast<double>(rounds) + 0.5);
}

Cut best_cut(const Grid& grid, const ThreadPool& pool) {
  Cut best(grid, 1, 1);
  const int threads = useful_threads(pool, best.tile * grid.batch * best.tiles);
  if (threads == 1) return best;
  const int64_t most_tiles = divide_up(threads * tasks_per_thread, grid.batch);
  const int64_t most_down = std::min(most_tiles, best.rows.granules);
  double soonest = finishing_time(grid, best, threads);
  for (int64_t down = best.rows.tiles; down <= most_down; down += 1 + (down / 4)) {
    for (int64_t tiles = most_tiles; tiles >= down && 2 * tiles * grid.batch > threads;
         tiles /= 2) {
      const Cut cut(grid, down, tiles / down);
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

void share_ranges(ThreadPool& threads, int64_t count, Cost each, FunctionRef<void(Range)> work) {
  const double total = (each * count).nanoseconds;
  const int team = threads.size();
  const double wanted = std::max(team == 1 ? 1.0 : static_cast<double>(team * tasks_per_thread),
                                 total / longest_task.nanoseconds);
  auto tasks = static_cast<int64_t>(
      std::min({wanted, total / least_task.nanoseconds, static_cast<double>(count)}));
  // Tasks of one index beside tasks of two would end unevenly.
  if (team > 1 && count < 2 * tasks) tasks = count;
  if (tasks > team && tasks < count) tasks -= tasks % team;
  threads.run(tasks, [&](int64_t task) {
    const int64_t first = share(count, task, tasks);
    work({first, share(count, task + 1, tasks) - first});
  });
}

void share_tiles(ThreadPool& threads, const Grid& grid,
                 FunctionRef<void(int64_t, const Region&)> work) {
  const Cut cut = best_cut(grid, threads);
  // Neighbouring tiles share the side that costs more, so each thread reads only its part of that.
  const bool columns_lead =
      grid.cost_of(0, grid.columns.size).nanoseconds > grid.cost_of(grid.rows.size, 0).nanoseconds;
  parallel_for_each(threads, grid.batch * cut.tiles, cut.tile, [&](int64_t index) {
    const int64_t tile = index % cut.tiles;
    const int64_t row = columns_lead ? tile % cut.rows.tiles : tile / cut.columns.tiles;
    const int64_t column = columns_lead ? tile / cut.rows.tiles : tile % cut.columns.tiles;
    work(index / cut.tiles, {cut.rows.at(row), cut.columns.at(column)});
  });
}

}  // namespace tenon::detail
