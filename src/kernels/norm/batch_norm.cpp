// The input is walked in the order of its memory. A row is either part of one channel's plane, or
// runs across the channels.
#include "core/execution/in_place_step.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/norm/normalise.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t batch_tile_elements = 16384;
constexpr int64_t shortest_plane = 16;
/// Across channels, the parameters of a tile stay in the first cache, and serve many rows.
constexpr int64_t widest_across = 1024;

struct Walk {
  Walk(const Layout& x, const AxisSet& uniform_axes) {
    rows = x.memory_order();
    int64_t plane = 1;
    while (!rows.empty() && (uniform_axes[rows.back()] || x.shape[rows.back()] == 1)) {
      plane *= x.shape[rows.back()];
      move_inward();
    }
    is_by_row = plane >= shortest_plane || rows.empty();
    if (!is_by_row) move_inward();
  }

  void move_inward() {
    columns.insert(0, rows.back());
    rows.erase(rows.size() - 1);
  }

  IntList rows;
  IntList columns;
  /// Whether the parameters change from row to row, or else from column to column.
  bool is_by_row;
};

class BatchNormStep : public InPlaceStep {
 public:
  BatchNormStep(const Capability& row, const Normalisation& operands,
                const GivenStatistics& statistics, const Layout& output, const Walk& walk)
      : kernels_(batch_norm_kernels(row.dtype)),
        dtype_(widened(row.dtype)),
        epsilon_(operands.epsilon),
        keeps_layout_(operands.x == output),
        is_by_row_(walk.is_by_row),
        x_(operands.x, walk.rows, walk.columns, dtype_),
        mean_(parameter(statistics.mean, walk)),
        variance_(parameter(statistics.variance, walk)),
        output_(output, walk.rows, walk.columns, dtype_) {
    if (operands.weight) weight_ = parameter(*operands.weight, walk);
    if (operands.bias) bias_ = parameter(*operands.bias, walk);
  }

  bool may_overwrite(std::size_t input) const override { return input == 0 && keeps_layout_; }

  void run(const Frame& frame) const override {
    const int64_t columns = x_.columns().size();
    const int64_t width = even_block(columns, is_by_row_ ? batch_tile_elements : widest_across, 16);
    const Grid grid = x_.grid(width, batch_tile_elements, Cost::of_bytes(itemsize(dtype_)));
    parallel_tiles(frame.threads, grid,
                   [&](int64_t, const Region& tile) { normalise(frame, tile); });
  }

 private:
  MatrixReader parameter(const Layout& layout, const Walk& walk) const {
    return {layout, {}, walk.is_by_row ? walk.rows : walk.columns, dtype_};
  }

  void normalise(const Frame& frame, const Region& region) const {
    TileScope scope;
    const Range varying = is_by_row_ ? region.rows : region.columns;
    const auto read = [&](const MatrixReader& reader, const std::byte* base) {
      return reader.read(base, {{.count = 1}, varying}, scope).data;
    };
    const ScaleRow scales{.variance = read(variance_, frame.inputs[2]),
                          .weight = weight_ ? read(*weight_, frame.inputs[3]) : nullptr,
                          .scale = take_block(scope, dtype_, 1, varying.count).data,
                          .count = varying.count,
                          .epsilon = epsilon_};
    kernels_.make_scales(scales);
    const Block tile = take_block(scope, dtype_, region.rows.count, region.columns.count);
    output_.write(frame.outputs[0], region, tile, [&](const Block& out) {
      const auto kernel = is_by_row_ ? kernels_.by_row : kernels_.by_column;
      kernel({.x = x_.read(frame.inputs[0], region, tile),
              .out = out,
              .rows = region.rows.count,
              .columns = region.columns.count,
              .mean = read(mean_, frame.inputs[1]),
              .scale = scales.scale,
              .bias = bias_ ? read(*bias_, frame.inputs.back()) : nullptr});
    });
  }

  BatchNormKernels kernels_;
  DType dtype_;
  double epsilon_;
  bool keeps_layout_;
  bool is_by_row_;
  MatrixReader x_;
  MatrixReader mean_;
  MatrixReader variance_;
  std::optional<MatrixReader> weight_;
  std::optional<MatrixReader> bias_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_batch_norm(const Capability& row, const Normalisation& operands,
                               const GivenStatistics& statistics, const Layout& output) {
  return std::make_unique<BatchNormStep>(row, operands, statistics, output,
                                         Walk(operands.x, operands.axes));
}

}  // namespace tenon::kernels
