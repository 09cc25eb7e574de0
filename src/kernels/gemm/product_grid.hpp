// Cuts the output of a product into regions, and shares them among threads.
#pragma once

#include "core/parallel/thread_pool.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

struct ProductGrid {
  int64_t batch = 1;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  /// Of a region.
  int64_t most_rows;
  int64_t most_columns;
  /// Regions start at multiples of this.
  int64_t panel_columns;
};

/// The cut follows the thread count, so no sum may depend on it.
void for_each_region(const ProductGrid& grid, ThreadPool& threads,
                     FunctionRef<void(int64_t batch, const Region& region)> compute);

}  // namespace tenon::kernels
