#include "kernels/elementwise/fused_reader.hpp"

#include "kernels/elementwise/elementwise_step.hpp"

namespace tenon::kernels {

FusedReader::FusedReader(const Elements& elements, const IntList& rows, const IntList& columns,
                         DType computed)
    : stored_(elements.layout, rows, columns, computed), computed_(computed) {
  if (elements.code == nullptr) return;
  const std::span instructions(elements.code->instructions());
  column_period_ = stored_.columns().size();
  for (const ElementwiseCode::Instruction& instruction : instructions) {
    if (instruction.kernel != nullptr) continue;
    const AxisGroup& own =
        readers_
            .emplace_back(elements.inputs[instruction.sources[0]], rows, columns, instruction.dtype)
            .columns();
    if (own.period() >= short_row) column_period_ = std::min(column_period_, own.period());
  }
  interpreter_.emplace(*elements.code, repeating_loads(*elements.code, readers_, column_period_));
  if (interpreter_->gains_by_lookahead(elements.layout.shape.numel()))
    streams_ = streamed_loads(*elements.code, readers_);
  transfer_.emplace(instructions.back().dtype, computed);
}

ConstBlock FusedReader::compute(const Frame& frame, const Region& region, TileScope& scope) const {
  constexpr int64_t tile_bytes = 2 * whole_run_bytes;
  const Block all = take_block(scope, computed_, region.rows.count, region.columns.count);
  const int64_t capacity = tile_bytes / interpreter_->widest_element();
  const int64_t width = std::min({region.columns.count, column_period_, capacity});
  const int64_t height = std::min(region.rows.count, capacity / width);
  const std::size_t result = interpreter_->code().result(0);
  TileScope own;
  const Block* tiles = interpreter_->take_tiles(own, height, width);
  auto* values = own.take_array<Block>(static_cast<int64_t>(result) + 1);
  std::copy_n(tiles, result + 1, values);
  for (int64_t top = 0; top < region.rows.count; top += height) {
    Region part{piece(region.rows.first + top, height, region.rows.end()),
                {region.columns.first, 0}};
    while (part.columns.end() < region.columns.end()) {
      const int64_t first = part.columns.end();
      part.columns = piece(first, std::min(width, column_period_ - (first % column_period_)),
                           region.columns.end());
      const Block target = all.from(top, first - region.columns.first);
      values[result] = transfer_->is_copy() ? target : tiles[result];
      compute_tile(frame, part, tiles, values);
      if (values[result].data != target.data)
        (*transfer_)(values[result], target, part.rows.count, part.columns.count);
    }
  }
  return all;
}

void FusedReader::compute_tile(const Frame& frame, const Region& region, const Block* tiles,
                               Block* values) const {
  const std::span instructions(interpreter_->code().instructions());
  const MatrixReader* reader = readers_.data();
  for (std::size_t value = 0; value < instructions.size(); ++value) {
    if (instructions[value].kernel != nullptr) continue;
    const std::byte* base = frame.inputs[instructions[value].sources[0]];
    values[value] =
        interpreter_->takes_number(value)
            ? read_numbers(*reader, base, region, tiles[value])
            : read_rows(*reader, base, region, tiles[value], region.columns.count >= short_row);
    ++reader;
  }
  interpreter_->run(values, region.rows.count, region.columns.count, streams_);
}

}  // namespace tenon::kernels
