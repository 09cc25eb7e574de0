// Neighbouring steps of arithmetic, as a program for a machine whose accumulator is many
// vectors wide. Values then pass from step to step in registers, and two steps cost one jump.
#pragma once

#include <array>
#include <span>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// With `x` as the accumulator, and `y` as the operand.
enum class Opcode : std::uint8_t {
  // Each of these has a twin for a number, which follows it.
  Load,
  LoadNumber,
  Add,
  AddNumber,
  Subtract,
  SubtractNumber,
  /// `y - x`
  SubtractFrom,
  SubtractFromNumber,
  Multiply,
  MultiplyNumber,
  Divide,
  DivideNumber,
  /// `y / x`
  DivideInto,
  DivideIntoNumber,

  Store,
  Square,
  Negate,
  Abs,
  Sqrt,
};

inline constexpr std::size_t opcode_count = static_cast<std::size_t>(Opcode::Sqrt) + 1;

/// Whether two steps have code that does both. The others are slow by themselves, rare, or never
/// follow each other.
constexpr bool is_superinstruction(Opcode first, Opcode second) {
  const auto computes = [](Opcode step) {
    return (step >= Opcode::Add && step <= Opcode::MultiplyNumber) || step == Opcode::Square;
  };
  if (first == Opcode::Store && second == Opcode::Load) return true;
  if (second == Opcode::Store) return computes(first);
  return computes(second) && (computes(first) || first == Opcode::Load || first == Opcode::Store);
}

/// All of those, numbered from 1.
inline constexpr auto superinstructions = [] {
  struct {
    std::array<std::array<std::uint8_t, opcode_count>, opcode_count> number_of{};
    std::array<std::array<Opcode, 2>, opcode_count * opcode_count> steps_of{};
    std::uint8_t count = 0;
  } table;
  for (std::size_t first = 0; first < opcode_count; ++first) {
    for (std::size_t second = 0; second < opcode_count; ++second) {
      const std::array steps{static_cast<Opcode>(first), static_cast<Opcode>(second)};
      if (!is_superinstruction(steps[0], steps[1])) continue;
      table.number_of[first][second] = ++table.count;
      table.steps_of[table.count] = steps;
    }
  }
  return table;
}();

struct MicroOp {
  Opcode opcode;
  /// The value that it reads or writes, if it does.
  std::uint8_t value = 0;
  /// The number of that which it makes with the next step, or 0.
  std::uint8_t superinstruction = 0;
};

/// A row of a multiple of this many bytes fills the accumulator on every pass, on any CPU.
inline constexpr int64_t whole_run_bytes = 3072;

/// Memory that the next tile needs, in pieces of a few cache lines. Asking for those between the
/// passes over this tile lets the memory work while the code computes.
using Lookahead = std::span<const std::byte* const>;
inline constexpr int64_t lookahead_piece = 256;

inline void prefetch_piece(const std::byte* first) {
  for (int64_t at = 0; at < lookahead_piece; at += 64) __builtin_prefetch(first + at, 0, 2);
}

/// `values` says where each value lies. A number is the first element of each of its rows.
using RunKernel = void (*)(std::span<const MicroOp> program, const Block* values, int64_t rows,
                           int64_t columns, Lookahead lookahead);

/// Null for dtypes of under 32 bits. Only floats divide, negate, or take magnitudes and
/// roots. Each step rounds as the row kernel of its operation does.
RunKernel run_kernel(DType dtype);

/// From c64 or c128 to the imaginary parts.
RowKernel imaginary_part_kernel(DType dtype);

}  // namespace tenon::kernels
