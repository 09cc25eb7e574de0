#include "ops/ml/row_step.hpp"

#include "core/memory/tile_scope.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t largest_tile = tile_arena_bytes / 4;
/// A tree stays in the cache while so many rows go down it.
constexpr std::int64_t most_rows = 64;

class RowStep : public Step {
 public:
  RowStep(const Layout& input, const Layout& output, RowWork work)
      : reader_(input, {0}, {1}, work.dtype),
        rows_(input.shape[0]),
        width_(input.shape[1]),
        row_bytes_(std::max<std::int64_t>(width_, 1) * kernels::pitch_of(work.dtype)),
        output_pitch_(work.columns * kernels::pitch_of(output.dtype)),
        work_(std::move(work)) {}

  void run(const Frame& frame) const override {
    const std::int64_t height = std::clamp<std::int64_t>(largest_tile / row_bytes_, 1, most_rows);
    parallel_for(frame.threads, rows_, work_.cost, [&](Range range) {
      TileScope scope;
      const kernels::Block tile = kernels::dense_block(
          scope.take(row_bytes_ <= largest_tile ? height * row_bytes_ : 0), work_.dtype, width_);
      for (std::int64_t first = range.first; first < range.end(); first += height) {
        const Region region{{first, std::min(height, range.end() - first)}, {0, width_}};
        work_.compute(width_ == 0 ? tile : reader_.read(frame.inputs[0], region, tile),
                      region.rows.count, frame.outputs[0] + (first * output_pitch_));
      }
    });
  }

 private:
  kernels::MatrixReader reader_;
  std::int64_t rows_;
  std::int64_t width_;
  std::int64_t row_bytes_;
  std::int64_t output_pitch_;
  RowWork work_;
};

}  // namespace

Tensor compute_rows(const Capability& row, const Tensor& x, RowWork work, const Output& out) {
  // A row that no tile holds must be readable in place.
  const bool is_readable = x.size(1) <= largest_tile / kernels::pitch_of(work.dtype) ||
                           (x.dtype() == work.dtype && x.strides()[1] == 1);
  const Tensor input = is_readable ? x : x.to(work.dtype).contiguous();
  return dispatch({.name = {},
                   .row = row,
                   .inputs = {&input, 1},
                   .shape = {x.size(0), work.columns},
                   .kernel = work.kernel},
                  out, [&](const Signature& signature) -> StepPointer {
                    return std::make_unique<RowStep>(signature.inputs[0], signature.output,
                                                     std::move(work));
                  });
}

}  // namespace tenon::detail
