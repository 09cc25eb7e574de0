// Neighbouring steps of arithmetic, as a program for a machine whose accumulator is many
// vectors wide. Values then pass from step to step in registers, and each step costs one jump.
#pragma once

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

struct MicroOp {
  Opcode opcode;
  /// The value that it reads or writes, if it does.
  std::uint8_t value = 0;
};

/// Memory that the next tile needs, in pieces of a few cache lines. Asking for those between the
/// steps of this tile lets the memory work while the code computes.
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
