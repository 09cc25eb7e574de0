#include "kernels/distance/distance.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t block_depth = 128;
constexpr int64_t tile_side = 128;

/// The batch and the rows are one index.
MatrixReader points_of(const Layout& input, const Layout& output, DType dtype) {
  const Shape shape = concatenated(batch_sizes(output.shape), {input.shape[-2], input.shape[-1]});
  return {input.broadcast_to(shape), axis_range(0, shape.size() - 1), {shape.size() - 1}, dtype};
}

class DistanceStep : public Step {
 public:
  DistanceStep(DType dtype, std::span<const Layout> inputs, const Layout& output, Distance distance)
      : left_(points_of(inputs[0], output, dtype)),
        right_(points_of(inputs[1], output, dtype)),
        result_(output, axis_range(0, output.rank() - 1), {output.rank() - 1}, dtype),
        kernel_(distance_kernel(dtype)),
        dtype_(dtype),
        distance_(distance),
        grid_{.batch = batch_sizes(output.shape).numel(),
              .rows = {output.shape[-2], tile_side, DistanceTile::rows_at_once},
              .columns = {output.shape[-1], tile_side, granule(), Cost::of_scalar_steps(depth())},
              .element = Cost::of_multiply_adds(2 * (depth() + 16))} {}

  void run(const Frame& frame) const override {
    parallel_tiles(frame.threads, grid_,
                   [&](int64_t batch, const Region& region) { run_tile(frame, batch, region); });
  }

 private:
  int64_t depth() const { return left_.columns().size(); }
  int64_t granule() const { return DistanceTile::column_bytes / pitch_of(dtype_); }

  void run_tile(const Frame& frame, int64_t batch, const Region& region) const {
    const Range rows{(batch * grid_.rows.size) + region.rows.first, region.rows.count};
    const Range others{(batch * grid_.columns.size) + region.columns.first, region.columns.count};
    const int64_t width = round_up(others.count, granule());
    // A pitch that is a power of 2 would put a column in few sets of the cache.
    const int64_t pitch = width + (granule() / 2);
    TileScope scope;
    const Block sums =
        take_block(scope, dtype_, round_up(rows.count, DistanceTile::rows_at_once), pitch);
    const Block right = take_block(scope, dtype_, block_depth, pitch);
    if (width != others.count)
      std::memset(right.data, 0, std::min(depth(), block_depth) * right.row_pitch);
    for (int64_t first = 0; first < std::max<int64_t>(depth(), 1); first += block_depth) {
      const Range axes = piece(first, block_depth, depth());
      TileScope inner;
      ConstBlock left = right;
      if (axes.count != 0) {
        left = left_.read(frame.inputs[0], {rows, axes}, inner);
        right_.load(frame.inputs[1], {others, axes}, right.transposed());
      }
      kernel_({left, right, sums, rows.count, width, axes.count, first == 0,
               axes.end() == depth() && distance_ == Distance::Plain});
    }
    result_.store(sums, frame.outputs[0], {rows, region.columns});
  }

  MatrixReader left_;
  MatrixReader right_;
  MatrixWriter result_;
  DistanceKernel kernel_;
  DType dtype_;
  Distance distance_;
  Grid grid_;
};

}  // namespace

StepPointer prepare_distances(const Capability& row, std::span<const Layout> inputs,
                              const Layout& output, Distance distance) {
  return std::make_unique<DistanceStep>(widened(row.output), inputs, output, distance);
}

}  // namespace tenon::kernels
