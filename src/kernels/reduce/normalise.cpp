#include "kernels/reduce/normalise.hpp"

#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t longest_part = 4096;
constexpr int64_t task_elements = 4096;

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

  void run(const Frame& frame) const override {
    frame.threads.run_ranges(x_.rows().size(), height_, [&](int64_t first, int64_t end) {
      const Range rows{.first = first, .count = end - first};
      TileScope scope;
      const int64_t columns = x_.columns().size();
      const Summary* summaries = columns > width_ ? summarise(frame, rows, scope) : nullptr;
      for (int64_t column = 0; column < columns; column += width_) {
        write(frame, {rows, piece(column, width_, columns)}, summaries);
      }
    });
  }

 private:
  Block take_tile(TileScope& scope) const {
    return dense_block(scope.take(height_ * width_ * itemsize(dtype_)), dtype_, width_);
  }

  const Summary* summarise(const Frame& frame, const Range& rows, TileScope& scope) const {
    auto* summaries = scope.take_array<Summary>(rows.count);
    const Block tile = take_tile(scope);
    for (int64_t column = 0; column < x_.columns().size(); column += width_) {
      const Range columns = piece(column, width_, x_.columns().size());
      const ConstBlock x = x_.read(frame.inputs[0], {rows, columns}, tile);
      for (int64_t row = 0; row < rows.count; ++row) {
        const Summary part = kernels_.summarise(x.row(row), columns.count);
        summaries[row] = column == 0 ? part : kernels_.merge(summaries[row], part);
      }
    }
    return summaries;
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
