// The elementwise step for operands that one index can walk. It costs next to nothing besides its
// kernels, which matters for small tensors.
#include <cstring>
#include <numeric>
#include <optional>

#include "core/integer_math.hpp"
#include "kernels/access/stream.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/elementwise/elementwise_step.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tile_bytes = 4096;
/// Tiles of a multiple of this many elements need no partial vector in f32.
constexpr int64_t whole_vectors = 16;

/// After how many elements of the output an operand starts again. Nothing unless it is dense along
/// the inner axes of `order`, and repeats along the rest.
std::optional<int64_t> period_of(const Layout& operand, const IntList& order) {
  int64_t period = 1;
  bool repeats = false;
  for (std::size_t place = order.size(); place-- > 0;) {
    const int64_t size = operand.shape[order[place]];
    const int64_t stride = operand.strides[order[place]];
    if (size == 1) continue;
    repeats |= stride == 0;
    if (stride != (repeats ? 0 : period)) return std::nullopt;
    if (!repeats) period *= size;
  }
  return period;
}

/// How the loads of the code repeat.
struct Periods {
  /// For each value; 0 unless it is a load that repeats.
  std::array<std::int32_t, max_instructions> of_value{};
  /// All the others divide it.
  int64_t longest = 0;
};

/// One kernel on small operands that all have the same strides.
class SingleStep : public ElementwiseStep {
 public:
  SingleStep(ElementwiseCode given, std::span<const Layout> operands)
      : ElementwiseStep(std::move(given), operands),
        kernel_(code().instructions().back().kernel),
        count_(operands.back().shape.numel()) {}

  void run(const Frame& frame) const override {
    std::array<const void*, max_arity> inputs{};
    for (std::size_t input = 0; input < max_arity && input < frame.inputs.size(); ++input)
      inputs[input] = frame.inputs[input];
    kernel_(inputs.data(), frame.outputs[0], count_);
  }

 private:
  RowKernel kernel_;
  int64_t count_;
};

class FlatStep : public ElementwiseStep {
 public:
  FlatStep(ElementwiseCode given, std::span<const Layout> operands, const Periods& periods)
      : ElementwiseStep(std::move(given), operands),
        periods_(periods),
        count_(operands.back().shape.numel()),
        tile_(std::min(tile_length(), count_)),
        tile_count_(divide_up(count_, tile_)) {}

  void run(const Frame& frame) const override {
    if (tile_count_ == 1) return run_tiles(frame, {0, 1});
    parallel_for(frame.threads, tile_count_, cost_of(tile_),
                 [&](Range numbers) { run_tiles(frame, numbers); });
  }

 private:
  using Values = std::array<const std::byte*, max_instructions>;

  /// A multiple of every period, so that operands that repeat look the same in every tile.
  int64_t tile_length() const {
    if (periods_.longest == 0 && kernel_count() <= (is_large() ? 0 : 1))
      return task_bytes / widest_element();
    const int64_t capacity = tile_bytes / widest_element();
    const int64_t period = std::max<int64_t>(periods_.longest, 1);
    const int64_t even = std::lcm(period, whole_vectors);
    const int64_t unit = even <= 2 * capacity ? even : period;
    return std::max<int64_t>(capacity / unit, 1) * unit;
  }

  /// A tile's worth of an operand that repeats.
  const std::byte* repeated(const std::byte* data, std::size_t value, const Tiles& tiles) const {
    const int64_t period = periods_.of_value[value];
    if (period == tile_) return data;
    const DType dtype = code().instructions()[value].dtype;
    const BlockCopy copy = block_copy(itemsize(dtype));
    const Block tile = dense_block(tile_of(value, tiles), dtype, period);
    if (period == 1) {
      copy({.data = data}, tile, 1, tile_);
    } else {
      copy({.data = data, .column_pitch = pitch_of(dtype)}, tile, tile_ / period, period);
    }
    return tile.data;
  }

  void run_tiles(const Frame& frame, Range numbers) const {
    const std::span instructions(code().instructions());
    TileScope scope;
    const Tiles tiles = take_tiles(scope, tile_);
    std::optional<Streamer> streamer;
    if (streams(frame)) streamer.emplace();
    Values values;
    for (int64_t number = numbers.first; number < numbers.end(); ++number) {
      const Range part = piece(number * tile_, tile_, count_);
      for (std::size_t value = 0; value < instructions.size(); ++value) {
        const ElementwiseCode::Instruction& instruction = instructions[value];
        const std::ptrdiff_t offset = part.first * pitch_of(instruction.dtype);
        const int64_t bytes = part.count * pitch_of(instruction.dtype);
        if (instruction.kernel != nullptr) {
          const bool is_result = value + 1 == instructions.size();
          std::byte* output =
              is_result && !streamer ? frame.outputs[0] + offset : tile_of(value, tiles);
          call(instruction, values, output, part.count);
          values[value] = output;
          if (is_result && streamer) streamer->copy(output, frame.outputs[0] + offset, bytes);
        } else if (instructions.size() == 1 && streamer) {
          streamer->copy(operand(frame, instruction) + offset, frame.outputs[0] + offset, bytes);
        } else if (instructions.size() == 1) {
          std::memmove(frame.outputs[0] + offset, operand(frame, instruction) + offset, bytes);
        } else if (periods_.of_value[value] == 0) {
          values[value] = operand(frame, instruction) + offset;
        } else if (number == numbers.first) {
          values[value] = repeated(operand(frame, instruction), value, tiles);
        }
      }
    }
  }

  static void call(const ElementwiseCode::Instruction& instruction, const Values& values,
                   std::byte* output, int64_t count) {
    std::array<const void*, max_arity> inputs{};
    for (std::size_t input = 0; input < instruction.arity; ++input)
      inputs[input] = values[instruction.sources[input]];
    instruction.kernel(inputs.data(), output, count);
  }

  Periods periods_;
  int64_t count_;
  /// In elements.
  int64_t tile_;
  int64_t tile_count_;
};

std::optional<Periods> find_periods(const ElementwiseCode& code, std::span<const Layout> operands) {
  // A tile holds a period at least.
  constexpr int64_t longest_period = 4096;
  const Layout& output = operands.back();
  const int64_t count = output.shape.numel();
  const IntList order = output.memory_order();
  if (count == 0 || period_of(output, order) != count) return std::nullopt;
  Periods periods;
  for (std::size_t value = 0; value < code.instructions().size(); ++value) {
    const ElementwiseCode::Instruction& instruction = code.instructions()[value];
    if (instruction.kernel != nullptr) continue;
    const Layout& loaded = operands[instruction.sources[0]];
    const std::optional<int64_t> period = period_of(loaded, order);
    if (!period || loaded.dtype != instruction.dtype) return std::nullopt;
    if (period == count) continue;
    if (period > longest_period) return std::nullopt;
    periods.of_value[value] = static_cast<std::int32_t>(*period);
    periods.longest = std::max(periods.longest, *period);
  }
  return periods;
}

/// Whether it is one kernel that takes the inputs of the step as they come.
bool is_single_call(const ElementwiseCode& code, std::size_t inputs) {
  const auto& instructions = code.instructions();
  const ElementwiseCode::Instruction& last = instructions.back();
  if (instructions.size() != inputs + 1 || last.arity != inputs) return false;
  for (std::size_t input = 0; input < inputs; ++input) {
    const ElementwiseCode::Instruction& load = instructions[last.sources[input]];
    if (load.kernel != nullptr || load.sources[0] != input) return false;
  }
  return true;
}

}  // namespace

StepPointer prepare_flat(ElementwiseCode& code, std::span<const Layout> operands) {
  const Layout& output = operands.back();
  const ElementwiseCode::Instruction last = code.instructions().back();
  const std::optional<Periods> periods = find_periods(code, operands);
  if (!periods || last.dtype != output.dtype) return nullptr;
  const bool repeats = periods->longest != 0;
  if (last.kernel == nullptr && (repeats || code.instructions().size() != 1)) return nullptr;
  if (!repeats && output.shape.numel() * pitch_of(DType::F32) <= task_bytes &&
      is_single_call(code, operands.size() - 1))
    return std::make_unique<SingleStep>(std::move(code), operands);
  return std::make_unique<FlatStep>(std::move(code), operands, *periods);
}

}  // namespace tenon::kernels
