#include "kernels/elementwise/elementwise_step.hpp"

namespace tenon::kernels {
namespace {

/// An interpreter writes to no load.
Block as_value(const ConstBlock& block) {
  return {const_cast<std::byte*>(block.data), block.row_pitch, block.column_pitch};
}

}  // namespace

ValueSet repeating_loads(const ElementwiseCode& code, std::span<const MatrixReader> readers,
                         int64_t period) {
  // A run takes short rows one by one only if it must.
  constexpr int64_t least_row = 128;
  ValueSet repeating;
  const MatrixReader* reader = readers.data();
  for (std::size_t value = 0; value < code.instructions().size(); ++value) {
    if (code.instructions()[value].kernel != nullptr) continue;
    const AxisGroup& columns = reader->columns();
    repeating[value] = columns.pitch() == 0 && columns.period() >= period &&
                       (period >= least_row || reader->rows().is_uniform());
    ++reader;
  }
  return repeating;
}

std::vector<std::uint8_t> streamed_loads(const ElementwiseCode& code,
                                         std::span<const MatrixReader> readers) {
  std::vector<std::uint8_t> streams;
  const MatrixReader* reader = readers.data();
  for (std::size_t value = 0; value < code.instructions().size(); ++value) {
    if (code.instructions()[value].kernel != nullptr) continue;
    if (reader->is_direct() && (reader->rows().pitch() != 0 || reader->rows().size() == 1))
      streams.push_back(value);
    ++reader;
  }
  return streams;
}

Block read_numbers(const MatrixReader& reader, const std::byte* base, const Region& region,
                   const Block& tile) {
  const ConstBlock numbers =
      reader.read_distinct({region.rows, {region.columns.first, 1}}, [&](const Region& column) {
        const Run run = reader.rows().run(column.rows);
        if (reader.converts() || run.count < column.rows.count)
          return reader.read(base, column, tile);
        return ConstBlock{base + run.offset + reader.columns().offset(column.columns.first),
                          reader.rows().pitch()};
      });
  return as_value({numbers.data, numbers.row_pitch, 0});
}

Block read_rows(const MatrixReader& reader, const std::byte* base, const Region& region,
                const Block& tile, bool are_long) {
  if (are_long || reader.rows().pitch() == tile.row_pitch)
    return as_value(reader.read(base, region, tile));
  reader.load(base, region, tile);
  return tile;
}

ElementwiseStep::ElementwiseStep(ElementwiseCode code, std::span<const Layout> operands,
                                 ValueSet repeating)
    : interpreter_(std::move(code), repeating),
      // Longer code would write a tile and then copy that, while its operands wait.
      is_large_(std::ranges::count_if(this->code().instructions(),
                                      &ElementwiseCode::Instruction::kernel) <= 1 &&
                operands.back().shape.numel() * pitch_of(operands.back().dtype) >=
                    least_streamed_bytes) {
  for (std::size_t input = 0; input < std::min(operands.size() - 1, max_instructions); ++input)
    lies_as_output_[input] = have_same_strides(operands[input], operands.back());
}

bool ElementwiseStep::streams(const Frame& frame) const {
  return is_large_ && !frame.outputs.empty() &&
         std::ranges::none_of(code().instructions(), [&](const ElementwiseCode::Instruction& step) {
           return step.kernel == nullptr && operand(frame, step) == frame.outputs[0];
         });
}

}  // namespace tenon::kernels
