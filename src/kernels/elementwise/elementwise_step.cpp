#include "kernels/elementwise/elementwise_step.hpp"

#include "core/memory/allocator.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/stream.hpp"

namespace tenon::kernels {

ElementwiseStep::ElementwiseStep(ElementwiseCode code, std::span<const Layout> operands)
    : code_(std::move(code)),
      is_large_(operands.back().shape.numel() * pitch_of(operands.back().dtype) >=
                least_streamed_bytes) {
  for (const ElementwiseCode::Instruction& instruction : code_.instructions()) {
    widest_element_ = std::max<std::size_t>(widest_element_, itemsize(instruction.dtype));
    if (instruction.kernel != nullptr) ++kernel_count_;
  }
  for (std::size_t input = 0; input < std::min(operands.size() - 1, max_instructions); ++input)
    lies_as_output_[input] = have_same_strides(operands[input], operands.back());
  number_tiles();
}

void ElementwiseStep::number_tiles() {
  const auto& instructions = code_.instructions();
  std::array<std::uint8_t, max_instructions> last_reader{};
  for (std::size_t value = 0; value < instructions.size(); ++value) {
    const ElementwiseCode::Instruction& instruction = instructions[value];
    last_reader[value] = instruction.kernel == nullptr ? max_instructions : value;
    if (instruction.kernel == nullptr) continue;
    for (const ElementwiseCode::Value source :
         std::span(instruction.sources).first(instruction.arity))
      last_reader[source] = std::max<std::size_t>(last_reader[source], value);
  }
  // For each tile, the last instruction that needs what it holds.
  std::array<std::uint8_t, max_instructions> held_until{};
  for (std::size_t value = 0; value < instructions.size(); ++value) {
    std::uint8_t tile = instructions[value].kernel == nullptr ? tile_count_ : 0;
    while (tile < tile_count_ && held_until[tile] >= value) ++tile;
    if (tile == tile_count_) ++tile_count_;
    tile_numbers_[value] = tile;
    held_until[tile] = last_reader[value];
  }
}

bool ElementwiseStep::streams(const Frame& frame) const {
  return is_large_ && !frame.outputs.empty() &&
         std::ranges::none_of(code_.instructions(), [&](const ElementwiseCode::Instruction& step) {
           return step.kernel == nullptr && operand(frame, step) == frame.outputs[0];
         });
}

ElementwiseStep::Tiles ElementwiseStep::take_tiles(TileScope& scope, int64_t elements) const {
  const std::size_t pitch = aligned_size(elements * widest_element_);
  return {.first = scope.take(pitch * tile_count_), .pitch = pitch};
}

}  // namespace tenon::kernels
