#include "kernels/product/packed_weights.hpp"

#include <cstring>

#include "core/integer_math.hpp"

namespace tenon::kernels {

void pack_panel(const MatrixReader& right, const std::byte* base, const Region& region,
                const Block& panel) {
  if (region.columns.count * panel.column_pitch < panel.row_pitch) {
    std::memset(panel.data, 0, region.rows.count * panel.row_pitch);
  }
  right.load(base, region, panel);
}

PackedWeights::PackedWeights(const Capability& row, const MatrixStack& weights,
                             const std::byte* data, ThreadPool& threads)
    : kernel_(tile_kernel(row.op, row.dtype)),
      dtype_(accumulator_dtype(row)),
      depth_(weights.rows.size()),
      panels_(divide_up(weights.columns.size(), kernel_.columns)),
      buffer_(dense_bytes(dtype_, {weights.batch.size(), panels_, depth_, kernel_.columns})) {
  if (depth_ == 0) return;
  const MatrixReader reader = weights.reader(dtype_);
  threads.run_ranges(weights.batch.size() * panels_, 8, [&](int64_t first, int64_t end) {
    for (int64_t index = first; index < end; ++index) {
      const int64_t batch = index / panels_;
      const Range columns =
          piece(index % panels_ * kernel_.columns, kernel_.columns, weights.columns.size());
      pack_panel(reader, data + weights.batch.offset(batch), {{.count = depth_}, columns},
                 panel(batch, columns.first, 0));
    }
  });
}

}  // namespace tenon::kernels
