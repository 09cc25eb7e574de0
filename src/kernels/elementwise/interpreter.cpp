#include "kernels/elementwise/interpreter.hpp"

namespace tenon::kernels {
namespace {

constexpr std::size_t most_pieces = 256;

/// For the accumulator as the first operand, and as the second.
struct Opcodes {
  Opcode straight;
  Opcode reversed = straight;
};

std::optional<Opcodes> opcodes_of(const ElementwiseCode::Instruction& instruction) {
  if (!instruction.op || run_kernel(instruction.dtype) == nullptr) return std::nullopt;
  if (instruction.op == Op::Add) return Opcodes{Opcode::Add};
  if (instruction.op == Op::Sub) return Opcodes{Opcode::Subtract, Opcode::SubtractFrom};
  if (instruction.op == Op::Mul) return Opcodes{Opcode::Multiply};
  if (!is_float(instruction.dtype)) return std::nullopt;
  switch (*instruction.op) {
    case Op::Div:
    case Op::Divide: return Opcodes{Opcode::Divide, Opcode::DivideInto};
    case Op::Square: return Opcodes{Opcode::Square};
    case Op::Neg: return Opcodes{Opcode::Negate};
    case Op::Abs: return Opcodes{Opcode::Abs};
    case Op::Sqrt: return Opcodes{Opcode::Sqrt};
    default: return std::nullopt;
  }
}

void pair_steps(std::span<MicroOp> program) {
  const auto index = [](const MicroOp& step) { return static_cast<std::size_t>(step.opcode); };
  for (std::size_t at = 0; at + 1 < program.size(); ++at)
    program[at].superinstruction =
        superinstructions.number_of[index(program[at])][index(program[at + 1])];
}

bool has_no_gaps(const Block& block, int64_t columns) {
  return block.row_pitch == columns * block.column_pitch;
}

}  // namespace

Interpreter::Interpreter(ElementwiseCode code, ValueSet repeating)
    : code_(std::move(code)), numbers_(repeating) {
  const std::span instructions(code_.instructions());
  Uses uses{};
  for (const Instruction& instruction : instructions) {
    widest_element_ = std::max<std::size_t>(widest_element_, itemsize(instruction.dtype));
    if (instruction.kernel == nullptr) continue;
    ++kernel_count_;
    for (const Value source : instruction.operands()) {
      uses[source] = std::min(uses[source] + 1, 3);
      if (!opcodes_of(instruction)) numbers_[source] = false;
    }
  }
  for (std::size_t output = 0; output < code_.output_count(); ++output) {
    uses[code_.result(output)] = 3;
    numbers_[code_.result(output)] = false;
  }
  number_tiles();

  const bool is_worth_runs = kernel_count_ > 1 || numbers_.any();
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    const auto value = static_cast<Value>(index);
    const Instruction& instruction = instructions[value];
    if (instruction.kernel == nullptr) continue;
    if (!is_worth_runs || !opcodes_of(instruction)) {
      passes_.push_back({value});
    } else if (!passes_.empty() && passes_.back().run == run_kernel(instruction.dtype)) {
      translate(value, passes_.back().value, uses);
    } else {
      passes_.push_back({value, run_kernel(instruction.dtype), {std::ssize(program_), 0}});
      translate(value, std::nullopt, uses);
    }
  }
  for (const Pass& pass : passes_)
    pair_steps(std::span(program_).subspan(pass.program.first, pass.program.count));
  const auto stores = std::ranges::count(program_, Opcode::Store, &MicroOp::opcode);
  spills_ = passes_.size() > 1 || std::cmp_greater(stores, code_.output_count());
}

void Interpreter::emit(Opcode opcode, Value operand) {
  const int twin = opcode < Opcode::Store && numbers_[operand] ? 1 : 0;
  program_.push_back({static_cast<Opcode>(static_cast<int>(opcode) + twin), operand});
}

void Interpreter::translate(Value value, std::optional<Value> held, const Uses& uses) {
  const Instruction& instruction = code_.instructions()[value];
  const Opcodes opcodes = opcodes_of(instruction).value();
  const Value first = instruction.operands().front();
  const Value last = instruction.operands().back();
  const bool squares = opcodes.straight == Opcode::Multiply && first == last;
  if (held != first && held != last) {
    held = numbers_[first] ? last : first;
    emit(Opcode::Load, *held);
  } else if (uses[*held] == (squares ? 2 : 1)) {
    // Nothing else needs what the last instruction stored.
    program_.pop_back();
  }
  if (squares) {
    emit(Opcode::Square, value);
  } else if (held == last && held != first) {
    emit(opcodes.reversed, first);
  } else {
    emit(opcodes.straight, last);
  }
  emit(Opcode::Store, value);
  Pass& pass = passes_.back();
  pass.value = value;
  pass.program.count = std::ssize(program_) - pass.program.first;
}

void Interpreter::number_tiles() {
  const std::span instructions(code_.instructions());
  std::array<std::uint8_t, max_instructions> last_reader{};
  for (std::size_t value = 0; value < instructions.size(); ++value) {
    const Instruction& instruction = instructions[value];
    last_reader[value] = instruction.kernel == nullptr ? max_instructions : value;
    if (instruction.kernel == nullptr) continue;
    for (const Value source : instruction.operands())
      last_reader[source] = std::max<std::size_t>(last_reader[source], value);
  }
  for (std::size_t output = 0; output < code_.output_count(); ++output)
    last_reader[code_.result(output)] = max_instructions;
  // For each tile, the last instruction that needs what it holds.
  std::array<std::uint8_t, max_instructions> held_until{};
  for (std::size_t value = 0; value < instructions.size(); ++value) {
    std::uint8_t tile = instructions[value].kernel == nullptr ? tile_count_ : 0;
    while (tile < tile_count_ && held_until[tile] >= value) ++tile;
    if (tile == tile_count_) ++tile_count_;
    tile_numbers_.push_back(tile);
    held_until[tile] = last_reader[value];
  }
}

bool Interpreter::gains_by_lookahead(int64_t elements) const {
  // One pass leaves the CPU's own prefetcher no pause, and smaller operands are near enough.
  return passes_.size() > 1 && elements * widest_element_ > 1 << 20;
}

Block* Interpreter::take_tiles(TileScope& scope, int64_t rows, int64_t columns) const {
  const std::span instructions(code_.instructions());
  // Tiles that lay a multiple of 4 KiB apart would share the sets of the cache.
  const std::size_t pitch = aligned_size(rows * columns * widest_element_) | buffer_alignment;
  std::byte* const first = scope.take(pitch * tile_count_);
  auto* const tiles = scope.take_array<Block>(std::ssize(instructions));
  for (std::size_t value = 0; value < instructions.size(); ++value)
    tiles[value] =
        dense_block(first + (tile_numbers_[value] * pitch), instructions[value].dtype, columns);
  return tiles;
}

void Interpreter::run(const Block* values, int64_t rows, int64_t columns,
                      std::span<const std::uint8_t> streams) const {
  std::array<const std::byte*, most_pieces> pieces;
  std::size_t count = 0;
  for (const Value stream : streams) {
    const Block& block = values[stream];
    const bool is_one_row = rows == 1 || has_no_gaps(block, columns);
    const int64_t bytes = (is_one_row ? rows : 1) * columns * block.column_pitch;
    for (int64_t row = 0; row < (is_one_row ? 1 : rows); ++row) {
      const std::byte* first = is_one_row ? block.data + bytes : block.row(rows + row);
      for (int64_t at = 0; at < bytes && count < most_pieces; at += lookahead_piece)
        pieces[count++] = first + at;
    }
  }
  const std::size_t share = (count + passes_.size() - 1) / std::max<std::size_t>(passes_.size(), 1);
  Lookahead rest(pieces.data(), count);
  for (const Pass& pass : passes_) {
    const Lookahead own = rest.first(std::min(share, rest.size()));
    rest = rest.subspan(own.size());
    if (pass.run != nullptr) {
      call_run(pass, values, rows, columns, own);
      continue;
    }
    std::ranges::for_each(own, prefetch_piece);
    call(pass, values, rows, columns);
  }
}

void Interpreter::call(const Pass& pass, const Block* values, int64_t rows, int64_t columns) const {
  const Instruction& instruction = code_.instructions()[pass.value];
  const std::span sources = instruction.operands();
  const auto is_dense = [&](Value value) { return has_no_gaps(values[value], columns); };
  if (rows > 1 && is_dense(pass.value) && std::ranges::all_of(sources, is_dense))
    columns *= std::exchange(rows, 1);
  std::array<const void*, max_arity> inputs{};
  for (int64_t row = 0; row < rows; ++row) {
    for (std::size_t input = 0; input < sources.size(); ++input)
      inputs[input] = values[sources[input]].row(row);
    instruction.kernel(inputs.data(), values[pass.value].row(row), columns);
  }
}

void Interpreter::call_run(const Pass& pass, const Block* values, int64_t rows, int64_t columns,
                           Lookahead lookahead) const {
  const std::span program = std::span(program_).subspan(pass.program.first, pass.program.count);
  const auto is_dense = [&](MicroOp step) { return has_no_gaps(values[step.value], columns); };
  if (rows > 1 && std::ranges::all_of(program, is_dense)) columns *= std::exchange(rows, 1);
  pass.run(program, values, rows, columns, lookahead);
}

}  // namespace tenon::kernels
