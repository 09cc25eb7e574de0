#include "kernels/norm/normalise.hpp"

#include "core/execution/in_place_step.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tallest_column = 1024;
constexpr int64_t column_tile_elements = 8192;
constexpr int64_t narrowest_tile = 32;

class ColumnNormStep : public Step {
 public:
  ColumnNormStep(Op op, const Normalisation& operands, const Layout& output, const AxisSplit& axes)
      : kernel_(column_norm_kernel(op)),
        epsilon_(operands.epsilon),
        x_(operands.x, axes.chosen, axes.others, DType::F32),
        output_(output, axes.chosen, axes.others, DType::F32),
        // Each row of a tile that is converted takes a call.
        width_(round_up(column_tile_elements / x_.rows().size(),
                        (x_.converts() ? 4 : 1) * narrowest_tile)) {
    const auto reader = [&](const Layout& parameter) {
      return MatrixReader(parameter.broadcast_to(output.shape), {}, axes.chosen, DType::F32);
    };
    if (operands.weight) weight_ = reader(*operands.weight);
    if (operands.bias) bias_ = reader(*operands.bias);
  }

  void run(const Frame& frame) const override {
    const Grid grid{
        .columns = {.size = x_.columns().size(), .most = width_, .granule = narrowest_tile},
        .element = Cost::of_bytes(x_.rows().size() * sizeof(float))};
    parallel_tiles(frame.threads, grid,
                   [&](int64_t, const Region& tile) { normalise(frame, tile.columns); });
  }

 private:
  void normalise(const Frame& frame, const Range& columns) const {
    const Range rows{.count = x_.rows().size()};
    TileScope scope;
    const Region parameters{{.count = 1}, rows};
    const ConstBlock weight =
        weight_ ? weight_->read(frame.inputs[1], parameters, scope) : ConstBlock{};
    const ConstBlock bias =
        bias_ ? bias_->read(frame.inputs.back(), parameters, scope) : ConstBlock{};
    // With an odd count of cache lines in a row, a column spreads over all the sets of the cache.
    const Block tile = take_block(scope, DType::F32, rows.count, width_ + (x_.converts() ? 16 : 0));
    const ConstBlock x = x_.read(frame.inputs[0], {rows, columns}, tile);
    output_.write(frame.outputs[0], {rows, columns}, tile, [&](const Block& out) {
      kernel_({x, weight, bias, out, rows.count, columns.count, epsilon_});
    });
  }

  ColumnNormKernel kernel_;
  double epsilon_;
  MatrixReader x_;
  std::optional<MatrixReader> weight_;
  std::optional<MatrixReader> bias_;
  MatrixWriter output_;
  int64_t width_;
};

/// Vectors that run across the lanes suit lanes that are short, or whose elements lie far apart.
/// Null where they had better run along the lanes, or there is no such kernel.
StepPointer prepare_column_norm(const Capability& row, const Normalisation& operands,
                                const Layout& output, const AxisSplit& axes) {
  const AxisGroup lane(operands.x, axes.chosen);
  const auto varies_between_lanes = [&](const std::optional<Layout>& parameter) {
    return parameter && !AxisGroup(parameter->broadcast_to(output.shape), axes.others).is_uniform();
  };
  if (widened(row.dtype) != DType::F32 || lane.size() > tallest_column ||
      vectors_run_along(AxisGroup(operands.x, axes.others), lane) ||
      varies_between_lanes(operands.weight) || varies_between_lanes(operands.bias))
    return nullptr;
  return std::make_unique<ColumnNormStep>(row.op, operands, output, axes);
}

constexpr int64_t norm_tile_elements = 4096;
/// Of all the passes over an element.
constexpr Cost element_cost = Cost::of_bytes(6);
/// With this many bands of rows, threads have enough to share.
constexpr int64_t many_bands = 16;
/// A row up to this length stays in the cache between its passes, and is not worth sharing.
constexpr int64_t longest_lone_row = 1 << 16;
/// The kernels keep a copy of a whole row in the arena of their thread.
constexpr int64_t longest_whole_row = 1 << 18;

class NormalisationStep : public Step {
 public:
  NormalisationStep(const Capability& row, const Normalisation& operands, const Layout& output,
                    const AxisSplit& axes)
      : kernels_(norm_kernels(row.op, row.dtype)),
        dtype_(widened(row.dtype)),
        epsilon_(operands.epsilon),
        x_(operands.x, axes.others, axes.chosen, dtype_),
        output_(output, axes.others, axes.chosen, dtype_),
        width_(std::clamp<int64_t>(x_.columns().size(), 1, longest_norm_part)),
        // Gathering several rows at once lets a transposing copy use whole cache lines.
        height_(std::max<int64_t>(norm_tile_elements / width_,
                                  x_.is_direct() && output_.is_direct() ? 1 : 32)) {
    const auto reader = [&](const Layout& layout) {
      return MatrixReader(layout.broadcast_to(output.shape), axes.others, axes.chosen, dtype_);
    };
    if (operands.weight) weight_ = reader(*operands.weight);
    if (operands.bias) bias_ = reader(*operands.bias);
  }

  std::size_t workspace_bytes() const override {
    return can_split() ? x_.rows().size() * parts() * sizeof(Summary) : 0;
  }

  void run(const Frame& frame) const override {
    const Cost row_cost = element_cost * x_.columns().size();
    if (can_split() && useful_threads(frame.threads, row_cost) > 1) return run_split(frame);
    parallel_for_each(frame.threads, bands(), row_cost * height_, [&](int64_t number) {
      const Range rows = band(number);
      TileScope scope;
      const Summary* summaries = parts() > 1 ? summarise(frame, rows, scope) : nullptr;
      for (int64_t index = 0; index < parts(); ++index)
        write(frame, {rows, part(index)}, summaries);
    });
  }

 private:
  int64_t bands() const { return divide_up(x_.rows().size(), height_); }
  int64_t parts() const { return divide_up(x_.columns().size(), width_); }
  Range band(int64_t index) const { return piece(index * height_, height_, x_.rows().size()); }
  Range part(int64_t index) const { return piece(index * width_, width_, x_.columns().size()); }
  bool can_split() const { return bands() < many_bands && parts() > 4 * bands(); }

  void summarise_part(const Frame& frame, const Region& region, Summary* summaries) const {
    TileScope scope;
    const ConstBlock x = x_.read(frame.inputs[0], region, scope);
    for (int64_t row = 0; row < region.rows.count; ++row) {
      summaries[row] = kernels_.summarise(x.row(row), region.columns.count);
    }
  }

  void merge(Summary* totals, const Summary* next, int64_t rows) const {
    for (int64_t row = 0; row < rows; ++row) totals[row] = kernels_.merge(totals[row], next[row]);
  }

  const Summary* summarise(const Frame& frame, const Range& rows, TileScope& scope) const {
    auto* totals = scope.take_array<Summary>(rows.count);
    auto* next = scope.take_array<Summary>(rows.count);
    summarise_part(frame, {rows, part(0)}, totals);
    for (int64_t index = 1; index < parts(); ++index) {
      summarise_part(frame, {rows, part(index)}, next);
      merge(totals, next, rows.count);
    }
    return totals;
  }

  /// Shares a few long rows between threads. The parts merge in the same order as on one thread.
  void run_split(const Frame& frame) const {
    const int64_t rows = x_.rows().size();
    auto* summaries = reinterpret_cast<Summary*>(frame.workspace);
    const Grid grid{.rows = Grid::Axis::fixed(rows, height_),
                    .columns = Grid::Axis::fixed(x_.columns().size(), width_),
                    .element = element_cost};
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) {
      summarise_part(frame, tile,
                     summaries + (tile.columns.first / width_ * rows) + tile.rows.first);
    });
    for (int64_t index = 1; index < parts(); ++index) {
      merge(summaries, summaries + (index * rows), rows);
    }
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) {
      write(frame, tile, summaries + tile.rows.first);
    });
  }

  /// Without `summaries`, the region holds whole rows.
  void write(const Frame& frame, const Region& region, const Summary* summaries) const {
    TileScope scope;
    const Block tile = take_block(scope, dtype_, height_, width_);
    const ConstBlock x = x_.read(frame.inputs[0], region, tile);
    const ConstBlock weight =
        weight_ ? weight_->read(frame.inputs[1], region, scope) : ConstBlock{};
    const ConstBlock bias = bias_ ? bias_->read(frame.inputs.back(), region, scope) : ConstBlock{};
    output_.write(frame.outputs[0], region, tile, [&](const Block& out) {
      const NormTile rows{x, weight, bias, out, region.rows.count, region.columns.count, epsilon_};
      summaries == nullptr ? kernels_.whole(rows) : kernels_.finish(rows, summaries);
    });
  }

  NormKernels kernels_;
  DType dtype_;
  double epsilon_;
  MatrixReader x_;
  std::optional<MatrixReader> weight_;
  std::optional<MatrixReader> bias_;
  MatrixWriter output_;
  int64_t width_;
  int64_t height_;
};

/// An operand as rows and columns.
struct Rows {
  Rows(const Layout& layout, const Shape& shape, const AxisSplit& axes)
      : dtype(layout.dtype),
        rows(layout.broadcast_to(shape), axes.others),
        columns(layout.broadcast_to(shape), axes.chosen) {}

  /// How many neighbours in a row are the same element.
  int64_t stretch() const { return columns.pitch() == 0 ? columns.period() : 1; }

  /// Whether a row is contiguous elements of `wanted`, each of which it shows `repeats` times.
  bool is_direct(DType wanted, int64_t repeats) const {
    if (dtype != wanted || stretch() != repeats) return false;
    if (repeats == 1)
      return columns.size() == 1 || (columns.is_linear() && columns.pitch() == pitch_of(dtype));
    for (int64_t index = 1; index < columns.size() / repeats; ++index) {
      if (columns.offset(index * repeats) != index * pitch_of(dtype)) return false;
    }
    return true;
  }

  /// The rows from the first of `range`, which is cut to those that lie evenly.
  template <class Byte>
  BasicBlock<Byte> block(Byte* base, Range& range) const {
    const Run run = rows.run(range);
    range.count = run.count;
    return {base + run.offset, rows.pitch(), pitch_of(dtype)};
  }

  DType dtype;
  AxisGroup rows;
  AxisGroup columns;
};

/// Hands the kernel whole rows where they lie.
class DirectNormalisation : public InPlaceStep {
 public:
  DirectNormalisation(const Capability& row, const Normalisation& operands, const Layout& output,
                      const AxisSplit& axes)
      : kernel_(norm_kernels(row.op, row.dtype).whole),
        epsilon_(operands.epsilon),
        keeps_layout_(operands.x == output),
        x_(operands.x, output.shape, axes),
        output_(output, output.shape, axes) {
    if (operands.weight) weight_.emplace(*operands.weight, output.shape, axes);
    if (operands.bias) bias_.emplace(*operands.bias, output.shape, axes);
    if (bias_) stretch_ = bias_->stretch();
    if (weight_) stretch_ = weight_->stretch();
  }

  /// Whether it can run, with kernels that compute in that dtype.
  bool serves(DType dtype) const {
    const int64_t longest = x_.rows.size() < many_bands ? longest_lone_row : longest_whole_row;
    return x_.columns.size() <= longest && x_.is_direct(dtype, 1) && output_.is_direct(dtype, 1) &&
           (!weight_ || weight_->is_direct(dtype, stretch_)) &&
           (!bias_ || bias_->is_direct(dtype, stretch_));
  }

  bool may_overwrite(std::size_t input) const override { return input == 0 && keeps_layout_; }

  void run(const Frame& frame) const override {
    parallel_for(frame.threads, x_.rows.size(), element_cost * x_.columns.size(),
                 [&](Range rows) { normalise(frame, rows); });
  }

 private:
  void normalise(const Frame& frame, Range all) const {
    for (int64_t first = all.first; first < all.end();) {
      Range rows{first, all.end() - first};
      const ConstBlock x = x_.block(frame.inputs[0], rows);
      const ConstBlock weight = weight_ ? weight_->block(frame.inputs[1], rows) : ConstBlock{};
      const ConstBlock bias = bias_ ? bias_->block(frame.inputs.back(), rows) : ConstBlock{};
      const Block out = output_.block(frame.outputs[0], rows);
      kernel_({x, weight, bias, out, rows.count, x_.columns.size(), epsilon_, stretch_});
      first = rows.end();
    }
  }

  void (*kernel_)(const NormTile& tile);
  double epsilon_;
  bool keeps_layout_;
  Rows x_;
  Rows output_;
  std::optional<Rows> weight_;
  std::optional<Rows> bias_;
  int64_t stretch_ = 1;
};

}  // namespace

StepPointer prepare_normalisation(const Capability& row, const Normalisation& operands,
                                  const Layout& output) {
  const AxisSplit axes = split_axes(operands.x, operands.axes);
  if (StepPointer columns = prepare_column_norm(row, operands, output, axes)) return columns;
  auto direct = std::make_unique<DirectNormalisation>(row, operands, output, axes);
  if (direct->serves(widened(row.dtype))) return direct;
  return std::make_unique<NormalisationStep>(row, operands, output, axes);
}

}  // namespace tenon::kernels
