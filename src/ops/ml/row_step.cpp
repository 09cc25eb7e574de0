#include "ops/ml/row_step.hpp"

#include "kernels/access/matrix.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t largest_tile = tile_arena_bytes / 4;
/// A tree stays in the cache while so many rows go down it.
constexpr std::int64_t most_rows = 256;

class RowStep : public Step {
 public:
  RowStep(const Layout& input, const Layout& output, RowWork work)
      : work_(std::move(work)),
        reader_(input, {0}, {1}, work_.dtype),
        output_pitch_(work_.columns * kernels::pitch_of(output.dtype)) {}

  KernelChoice kernel() const override { return work_.kernel; }

  void run(const Frame& frame) const override {
    const std::int64_t width = reader_.columns().size();
    const std::int64_t row_bytes =
        std::max<std::int64_t>(width, 1) * kernels::pitch_of(work_.dtype);
    const std::int64_t height = std::clamp<std::int64_t>(largest_tile / row_bytes, 1, most_rows);
    const Grid grid{
        .rows = {reader_.rows().size(), height, height == most_rows ? work_.granule : 1},
        .element = work_.cost};
    parallel_tiles(frame.threads, grid, [&](std::int64_t /*batch*/, const Region& region) {
      const Range& rows = region.rows;
      TileScope scope;
      const kernels::Block tile = kernels::dense_block(
          scope.take(row_bytes <= largest_tile ? rows.count * row_bytes : 0), work_.dtype, width);
      work_.compute(width == 0 ? tile : reader_.read(frame.inputs[0], {rows, {0, width}}, tile),
                    rows.count, frame.outputs[0] + (rows.first * output_pitch_));
    });
  }

 private:
  RowWork work_;
  kernels::MatrixReader reader_;
  std::int64_t output_pitch_;
};

}  // namespace

Tensor compute_rows(const Capability& row, const Tensor& x, RowWork work, const Output& out) {
  // A row that no tile holds must be readable in place.
  const bool is_readable = x.size(1) <= largest_tile / kernels::pitch_of(work.dtype) ||
                           (x.dtype() == work.dtype && x.strides()[1] == 1);
  const Tensor input = is_readable ? x : x.to(work.dtype).contiguous();
  return dispatch(
      {.name = {}, .row = row, .inputs = {&input, 1}, .shape = {x.size(0), work.columns}}, out,
      [&](const Signature& signature) {
        return std::make_unique<RowStep>(signature.inputs[0], signature.output, std::move(work));
      });
}

}  // namespace tenon::detail
