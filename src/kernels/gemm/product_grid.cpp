#include "kernels/gemm/product_grid.hpp"

#include "core/integer_math.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {
namespace {

/// The least multiplications that are worth handing to another thread.
constexpr int64_t task_work = 1 << 17;

struct Cut {
  int64_t height;
  int64_t width;
};

Cut cut_of(const ProductGrid& grid, int threads) {
  const int64_t panel = grid.panel_columns;
  Cut cut{.height = even_block(grid.rows, grid.most_rows, TileKernel::rows),
          .width = even_block(grid.columns, grid.most_columns, panel)};
  const auto tasks = [&] {
    return grid.batch * divide_up(grid.rows, cut.height) * divide_up(grid.columns, cut.width);
  };
  while (threads > 1 && tasks() < 6 * int64_t{threads}) {
    if (cut.width > 2 * panel && (cut.width * 2 > cut.height || cut.height <= 48)) {
      cut.width = even_block(grid.columns, round_up(cut.width / 2, panel), panel);
    } else if (cut.height > 48) {
      cut.height = even_block(grid.rows, cut.height / 2, TileKernel::rows);
    } else {
      break;
    }
  }
  return cut;
}

}  // namespace

void for_each_region(const ProductGrid& grid, ThreadPool& threads,
                     FunctionRef<void(int64_t batch, const Region& region)> compute) {
  const Cut cut = cut_of(grid, threads.size());
  const int64_t down = divide_up(grid.rows, cut.height);
  const int64_t across = divide_up(grid.columns, cut.width);
  const int64_t grain = task_work / (cut.height * cut.width) / std::max<int64_t>(grid.depth, 1);
  // Neighbouring tasks share the larger operand, so each thread reads only its part of that.
  const bool columns_lead = grid.columns > grid.rows;
  threads.run_ranges(grid.batch * down * across, grain, [&](int64_t first, int64_t end) {
    for (int64_t task = first; task < end; ++task) {
      const int64_t row = columns_lead ? task % down : task / across % down;
      const int64_t column = columns_lead ? task / down % across : task % across;
      compute(task / (down * across), {piece(row * cut.height, cut.height, grid.rows),
                                       piece(column * cut.width, cut.width, grid.columns)});
    }
  });
}

}  // namespace tenon::kernels
