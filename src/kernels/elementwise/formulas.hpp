// The row kernels of the elementwise operations.
#pragma once

#include <array>

#include "kernels/block.hpp"
#include "kernels/simd/tail.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The dtype that a row computes in, unless it works on bits.
constexpr DType operand_dtype(const Capability& row) {
  const bool becomes_float =
      is_float(real_dtype(row.output)) && info(row.dtype).kind < DTypeKind::Float;
  return widened(becomes_float ? real_dtype(row.output) : row.dtype);
}

/// The kernels of one row of the table.
struct RowKernels {
  RowKernel apply = nullptr;
  /// The second of a pair that shares the row: not_equal beside equal, less_equal beside less.
  RowKernel variant = nullptr;
  /// If set, throws for operands that have no result. It uses its output as scratch.
  RowKernel check = nullptr;
  /// If set, `apply` on halves as they are stored, which it widens and rounds in registers.
  RowKernel on_halves = nullptr;
  /// What they take, and what `apply` and `variant` give.
  std::array<DType, max_arity> operands = {};
  DType result = {};
};

/// With `on_halves` as `apply`, where there is one. No such row has a variant.
constexpr RowKernels without_widening(const RowKernels& kernels, const Capability& row) {
  if (kernels.on_halves == nullptr) return kernels;
  return {.apply = kernels.on_halves,
          .operands = {row.dtype, row.dtype, row.dtype},
          .result = row.dtype};
}

RowKernels arithmetic_kernels(Op op, DType dtype);
RowKernels algebra_kernels(Op op, DType dtype);
RowKernels order_kernels(Op op, DType dtype);
RowKernels rounding_kernels(Op op, DType dtype);
RowKernels bits_kernels(Op op, DType dtype);
RowKernels math_kernels(Op op, DType dtype);
RowKernels special_kernels(Op op, DType dtype);
RowKernels trigonometry_kernels(Op op, DType dtype);
RowKernels activation_kernels(Op op, DType dtype);

/// The kernels of any supported elementwise row.
RowKernels row_kernels(Op op, DType dtype);

}  // namespace tenon::kernels
