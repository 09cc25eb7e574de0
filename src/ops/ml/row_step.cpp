#include "ops/ml/row_step.hpp"

#include "core/execution/function_step.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t largest_tile = tile_arena_bytes / 4;
/// A tree stays in the cache while so many rows go down it.
constexpr std::int64_t most_rows = 64;

StepPointer prepare_rows(const Layout& input, const Layout& output, RowWork given) {
  const kernels::MatrixReader reader(input, {0}, {1}, given.dtype);
  const std::int64_t width = input.shape[1];
  const std::int64_t row_bytes = std::max<std::int64_t>(width, 1) * kernels::pitch_of(given.dtype);
  const std::int64_t height = std::clamp<std::int64_t>(largest_tile / row_bytes, 1, most_rows);
  const std::int64_t output_pitch = given.columns * kernels::pitch_of(output.dtype);
  return step_of([=, work = std::move(given)](const Frame& frame) {
    parallel_for(frame.threads, reader.rows().size(), work.cost, [&](Range range) {
      TileScope scope;
      const kernels::Block tile = kernels::dense_block(
          scope.take(row_bytes <= largest_tile ? height * row_bytes : 0), work.dtype, width);
      for (std::int64_t first = range.first; first < range.end(); first += height) {
        const Region region{piece(first, height, range.end()), {0, width}};
        work.compute(width == 0 ? tile : reader.read(frame.inputs[0], region, tile),
                     region.rows.count, frame.outputs[0] + (first * output_pitch));
      }
    });
  });
}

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
                  out, [&](const Signature& signature) {
                    return prepare_rows(signature.inputs[0], signature.output, std::move(work));
                  });
}

}  // namespace tenon::detail
