// The elementwise step for operands that one index can walk. It costs next to nothing besides its
// kernels, which matters for small tensors.
#include <numeric>
#include <optional>

#include "core/integer_math.hpp"
#include "kernels/access/stream.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/elementwise/elementwise_step.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t flat_tile_bytes = 2 * whole_run_bytes;
/// Less is fetched ahead at a time, and so more evenly.
constexpr int64_t streamed_tile_bytes = whole_run_bytes;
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

void copy_bytes(const std::byte* source, std::byte* destination, int64_t count) {
  block_copy(1)({source, 0, 1}, {destination, 0, 1}, 1, count);
}

/// How the loads of the code repeat.
struct Periods {
  /// 0 unless the value is a load that repeats.
  int64_t of(std::size_t value) const { return value < of_first.size() ? of_first[value] : 0; }

  IntList of_first;
  /// All the others divide it.
  int64_t longest = 0;
  /// Those with a period of 1.
  ValueSet numbers;
};

/// One kernel, or with none a copy, on small operands that all have the same strides.
class SingleStep : public InPlaceStep {
 public:
  SingleStep(RowKernel kernel, std::span<const Layout> operands)
      : kernel_(kernel), count_(operands.back().shape.numel()) {
    if (kernel == nullptr) count_ *= pitch_of(operands.back().dtype);
    for (std::size_t input = 0; input + 1 < operands.size(); ++input)
      lies_as_output_[input] = have_same_strides(operands[input], operands.back());
  }

  bool may_overwrite(std::size_t input) const override { return lies_as_output_[input]; }

  void run(const Frame& frame) const override {
    if (kernel_ == nullptr) {
      return copy_bytes(frame.inputs[0], frame.outputs[0], count_);
    }
    std::array<const void*, max_arity> inputs{};
    std::ranges::copy(frame.inputs, inputs.begin());
    kernel_(inputs.data(), frame.outputs[0], count_);
  }

 private:
  RowKernel kernel_;
  /// Of elements for a kernel, and of bytes for a copy.
  int64_t count_;
  std::bitset<max_arity> lies_as_output_;
};

class FlatStep : public ElementwiseStep {
 public:
  FlatStep(ElementwiseCode given, std::span<const Layout> operands, const Periods& periods)
      : ElementwiseStep(std::move(given), operands, periods.numbers),
        periods_(periods),
        count_(operands.back().shape.numel()),
        tile_(std::min(tile_length(), count_)),
        tile_count_(divide_up(count_, tile_)) {
    if (!interpreter().gains_by_lookahead(count_)) return;
    for (std::size_t value = 0; value < code().instructions().size(); ++value) {
      if (code().instructions()[value].kernel == nullptr && periods.of(value) == 0)
        streams_.push_back(value);
    }
    for (std::size_t output = 0; output < code().output_count() && !is_large(); ++output)
      streams_.push_back(code().result(output));
  }

  void run(const Frame& frame) const override {
    if (tile_count_ == 1) return run_tiles(frame, {0, 1});
    parallel_for(frame.threads, tile_count_, interpreter().cost_of(tile_),
                 [&](Range numbers) { run_tiles(frame, numbers); });
  }

 private:
  /// A multiple of every period, so that operands that repeat look the same in every tile.
  int64_t tile_length() const {
    bool needs_tiles = interpreter().spills() || interpreter().gains_by_lookahead(count_) ||
                       (is_large() && code().instructions().size() > 1);
    for (std::size_t value = 0; value < code().instructions().size(); ++value)
      needs_tiles |= periods_.of(value) != 0 && !interpreter().takes_number(value);
    if (!needs_tiles) return task_bytes / interpreter().widest_element();
    const int64_t capacity =
        (interpreter().gains_by_lookahead(count_) ? streamed_tile_bytes : flat_tile_bytes) /
        interpreter().widest_element();
    const int64_t period = std::max<int64_t>(periods_.longest, 1);
    const int64_t even = std::lcm(period, whole_vectors);
    const int64_t unit = even <= 2 * capacity ? even : period;
    return std::max<int64_t>(capacity / unit, 1) * unit;
  }

  /// Makes a value a tile's worth of an operand that repeats.
  void repeat(const std::byte* data, std::size_t value, Block& tile) const {
    const int64_t period = periods_.of(value);
    if (period == tile_ || interpreter().takes_number(value)) {
      tile.data = const_cast<std::byte*>(data);
      return;
    }
    const std::ptrdiff_t pitch = tile.column_pitch;
    const BlockCopy copy = block_copy(pitch);
    if (period == 1) {
      copy({.data = data}, tile, 1, tile_);
    } else {
      copy({.data = data, .column_pitch = pitch}, {tile.data, period * pitch, pitch},
           tile_ / period, period);
    }
  }

  void run_tiles(const Frame& frame, Range numbers) const {
    const std::span instructions(code().instructions());
    TileScope scope;
    Block* const values = interpreter().take_tiles(scope, 1, tile_);
    std::optional<Streamer> streamer;
    if (streams(frame)) streamer.emplace();
    for (int64_t number = numbers.first; number < numbers.end(); ++number) {
      const Range part = piece(number * tile_, tile_, count_);
      for (std::size_t value = 0; value < instructions.size(); ++value) {
        if (instructions[value].kernel != nullptr) continue;
        const std::byte* data = operand(frame, instructions[value]);
        if (periods_.of(value) == 0) {
          values[value].data =
              const_cast<std::byte*>(data) + (part.first * values[value].column_pitch);
        } else if (number == numbers.first) {
          repeat(data, value, values[value]);
        }
      }
      compute(frame, part, values, streamer);
    }
  }

  void compute(const Frame& frame, const Range& part, Block* values,
               const std::optional<Streamer>& streamer) const {
    const bool is_copy = code().instructions().size() == 1;
    for (std::size_t output = 0; output < code().output_count() && !streamer && !is_copy;
         ++output) {
      Block& result = values[code().result(output)];
      result.data = frame.outputs[output] + (part.first * result.column_pitch);
    }
    interpreter().run(values, 1, part.count, streams_);
    for (std::size_t output = 0; output < code().output_count() && (streamer || is_copy);
         ++output) {
      const Block& result = values[code().result(output)];
      std::byte* destination = frame.outputs[output] + (part.first * result.column_pitch);
      if (streamer) {
        streamer->copy(result.data, destination, part.count * result.column_pitch);
      } else {
        copy_bytes(result.data, destination, part.count * result.column_pitch);
      }
    }
  }

  Periods periods_;
  int64_t count_;
  /// In elements.
  int64_t tile_;
  int64_t tile_count_;
  /// The values that are fetched ahead.
  std::vector<std::uint8_t> streams_;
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
    while (periods.of_first.size() < value) periods.of_first.push_back(0);
    periods.of_first.push_back(*period);
    periods.numbers[value] = period == 1;
    periods.longest = std::max(periods.longest, *period);
  }
  return periods;
}

/// Whether it is a copy, or one kernel that takes the inputs of the step as they come.
bool is_single_call(const ElementwiseCode& code, std::size_t inputs) {
  const auto& instructions = code.instructions();
  const ElementwiseCode::Instruction& last = instructions.back();
  if (last.kernel == nullptr) return inputs == 1 && last.sources[0] == 0;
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
  if (!periods) return nullptr;
  const std::span outputs = operands.last(code.output_count());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].dtype != code.instructions()[code.result(index)].dtype ||
        outputs[index].strides != output.strides)
      return nullptr;
  }
  const bool repeats = periods->longest != 0;
  if (last.kernel == nullptr && (repeats || code.instructions().size() != 1)) return nullptr;
  if (!repeats && outputs.size() == 1 &&
      output.shape.numel() * pitch_of(DType::F32) <= task_bytes &&
      is_single_call(code, operands.size() - 1))
    return std::make_unique<SingleStep>(last.kernel, operands);
  return std::make_unique<FlatStep>(std::move(code), operands, *periods);
}

}  // namespace tenon::kernels
