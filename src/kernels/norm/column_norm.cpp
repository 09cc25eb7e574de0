#include "kernels/norm/column_norm.hpp"

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tallest_column = 1024;
constexpr int64_t tile_elements = 8192;
constexpr int64_t narrowest_tile = 32;

class ColumnNormStep : public Step {
 public:
  ColumnNormStep(Op op, const Normalisation& operands, const Layout& output, const AxisSplit& axes)
      : kernel_(column_norm_kernel(op)),
        epsilon_(operands.epsilon),
        x_(operands.x, axes.chosen, axes.others, DType::F32),
        output_(output, axes.chosen, axes.others, DType::F32),
        width_(round_up(tile_elements / x_.rows().size(), narrowest_tile)) {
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
    const Block tile = take_block(scope, DType::F32, rows.count, width_);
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

}  // namespace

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

}  // namespace tenon::kernels
