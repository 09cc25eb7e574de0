#include "kernels/reduce/normalise.hpp"

#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t longest_part = 4096;
constexpr int64_t task_elements = 4096;
/// With this many bands of rows, threads have enough to share.
constexpr int64_t many_bands = 16;

class NormalisationStep : public Step {
 public:
  NormalisationStep(const Capability& row, const Normalisation& operands, const Layout& output,
                    const AxisSplit& axes)
      : kernels_(norm_kernels(row.op, row.dtype)),
        dtype_(widened(row.dtype)),
        epsilon_(operands.epsilon),
        x_(operands.x, axes.others, axes.chosen, dtype_),
        output_(output, axes.others, axes.chosen, dtype_),
        width_(std::clamp<int64_t>(x_.columns().size(), 1, longest_part)),
        // Gathering several rows at once lets a transposing copy use whole cache lines.
        height_(std::max<int64_t>(task_elements / width_, x_.is_direct() ? 1 : 16)) {
    const auto reader = [&](const std::optional<Layout>& layout) -> std::optional<MatrixReader> {
      if (!layout) return std::nullopt;
      return MatrixReader(layout->broadcast_to(output.shape), axes.others, axes.chosen, dtype_);
    };
    weight_ = reader(operands.weight);
    bias_ = reader(operands.bias);
  }

  std::size_t workspace_bytes() const override {
    return can_split() ? x_.rows().size() * parts() * sizeof(Summary) : 0;
  }

  void run(const Frame& frame) const override {
    if (can_split() && frame.threads.size() > 1) {
      run_split(frame);
      return;
    }
    frame.threads.run_ranges(x_.rows().size(), height_, [&](int64_t first, int64_t end) {
      const Range rows{.first = first, .count = end - first};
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

  Block take_tile(TileScope& scope) const {
    return dense_block(scope.take(height_ * width_ * itemsize(dtype_)), dtype_, width_);
  }

  void summarise_part(const Frame& frame, const Region& region, Summary* summaries) const {
    TileScope scope;
    const ConstBlock x = x_.read(frame.inputs[0], region, take_tile(scope));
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
    frame.threads.run(parts() * bands(), [&](int64_t task) {
      const int64_t index = task / bands();
      const Region region{band(task % bands()), part(index)};
      summarise_part(frame, region, summaries + (index * rows) + region.rows.first);
    });
    for (int64_t index = 1; index < parts(); ++index) {
      merge(summaries, summaries + (index * rows), rows);
    }
    frame.threads.run(parts() * bands(), [&](int64_t task) {
      const Region region{band(task % bands()), part(task / bands())};
      write(frame, region, summaries + region.rows.first);
    });
  }

  /// Without `summaries`, the region holds whole rows.
  void write(const Frame& frame, const Region& region, const Summary* summaries) const {
    TileScope scope;
    const Block tile = take_tile(scope);
    const ConstBlock x = x_.read(frame.inputs[0], region, tile);
    const ConstBlock weight =
        weight_ ? weight_->read(frame.inputs[1], region, take_tile(scope)) : ConstBlock{};
    const ConstBlock bias =
        bias_ ? bias_->read(frame.inputs.back(), region, take_tile(scope)) : ConstBlock{};
    output_.write(frame.outputs[0], region, tile, [&](const Block& out) {
      for (int64_t row = 0; row < region.rows.count; ++row) {
        const NormRow part{.x = x.row(row),
                           .weight = weight.row(row),
                           .bias = bias.row(row),
                           .out = out.row(row),
                           .count = region.columns.count,
                           .epsilon = epsilon_};
        summaries == nullptr ? kernels_.whole(part) : kernels_.finish(part, summaries[row]);
      }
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

}  // namespace

StepPointer prepare_normalisation(const Capability& row, const Normalisation& operands,
                                  const Layout& output) {
  return std::make_unique<NormalisationStep>(row, operands, output,
                                             split_axes(operands.x, operands.axes));
}

}  // namespace tenon::kernels
