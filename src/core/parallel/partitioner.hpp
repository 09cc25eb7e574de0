// Cuts work into tasks, by one model of what it costs. The cut follows the thread count, so no
// rounding may depend on it: work whose pieces affect rounding fixes those by shape, and hands them
// over as its indices.
#pragma once

#include <cstdint>
#include <limits>

#include "core/function_ref.hpp"
#include "core/parallel/thread_pool.hpp"
#include "core/range.hpp"

namespace tenon::detail {

/// A rough time on one core.
struct Cost {
  /// That vector code reads, writes or computes on once.
  static constexpr Cost of_bytes(auto bytes) { return {static_cast<double>(bytes) / 32}; }
  /// In f32, by a GEMM microkernel.
  static constexpr Cost of_multiply_adds(auto count) { return {static_cast<double>(count) / 128}; }
  /// Turns of a short scalar loop.
  static constexpr Cost of_scalar_steps(auto count) { return {static_cast<double>(count) / 2}; }

  constexpr Cost operator+(Cost other) const { return {nanoseconds + other.nanoseconds}; }
  constexpr Cost operator*(auto times) const { return {nanoseconds * static_cast<double>(times)}; }

  double nanoseconds = 0;
};

/// The least work that is worth handing to another thread.
inline constexpr Cost least_task{1024};

/// How many threads that much work keeps busy: at least 1.
int useful_threads(const ThreadPool& threads, Cost total);

inline bool is_one_task(Cost total) {
  return total.nanoseconds < 2 * least_task.nanoseconds;
}

/// `parallel_for`, for work that is more than one task.
void share_ranges(ThreadPool& threads, std::int64_t count, Cost each,
                  FunctionRef<void(Range)> work);

/// Calls `work` on ranges that cover the indices below `count`.
template <class Work>
void parallel_for(ThreadPool& threads, std::int64_t count, Cost each, const Work& work) {
  if (count > 1 && !is_one_task(each * count)) return share_ranges(threads, count, each, work);
  if (count != 0) work(Range{0, count});
}

/// The same, with a call for each index.
template <class Work>
void parallel_for_each(ThreadPool& threads, std::int64_t count, Cost each, const Work& work) {
  parallel_for(threads, count, each, [&](Range range) {
    for (std::int64_t index = range.first; index < range.end(); ++index) work(index);
  });
}

/// A batch of matrices, to be cut into tiles.
struct Grid {
  struct Axis {
    /// Tiles of exactly that length, but for the last.
    static Axis fixed(std::int64_t size, std::int64_t length) { return {size, length, length}; }

    std::int64_t size = 1;
    /// Of a tile, once that is rounded up to a granule.
    std::int64_t most = std::numeric_limits<std::int32_t>::max();
    /// Tiles start at multiples of this.
    std::int64_t granule = 1;
    /// What a tile spends on each of its indices along this axis, besides their elements. A finer
    /// cut of the other axis pays it more often.
    Cost overhead = {};
  };

  Cost cost_of(std::int64_t height, std::int64_t width) const {
    return (element * height * width) + (rows.overhead * height) + (columns.overhead * width);
  }

  std::int64_t batch = 1;
  Axis rows = {};
  Axis columns = {};
  Cost element;
};

/// `parallel_tiles`, for a grid that is not empty.
void share_tiles(ThreadPool& threads, const Grid& grid,
                 FunctionRef<void(std::int64_t, const Region&)> work);

/// Calls `work(batch, region)` on the tiles with which the threads should finish soonest.
template <class Work>
void parallel_tiles(ThreadPool& threads, const Grid& grid, const Work& work) {
  const auto& [batch, rows, columns, element] = grid;
  if (batch == 0 || rows.size == 0 || columns.size == 0) return;
  const bool fits = batch == 1 && rows.size <= rows.most && columns.size <= columns.most;
  if (!fits || !is_one_task(grid.cost_of(rows.size, columns.size)))
    return share_tiles(threads, grid, work);
  work(0, Region{{0, rows.size}, {0, columns.size}});
}

}  // namespace tenon::detail
