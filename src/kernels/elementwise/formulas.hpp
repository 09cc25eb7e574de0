// The row kernels of the elementwise operations.
#pragma once

#include <cstdint>

#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The dtype that the kernel of a row takes. It gives `widened(row.output)`.
constexpr DType operand_dtype(const Capability& row) {
  const bool becomes_float = is_float(row.output) && info(row.dtype).kind < DTypeKind::Float;
  return widened(becomes_float ? row.output : row.dtype);
}

/// The kernels of one row of the table.
struct RowKernels {
  RowKernel apply = nullptr;
  /// The second of a pair that shares the row: not_equal beside equal, less_equal beside less.
  RowKernel variant = nullptr;
  /// If set, throws for operands that have no result. It uses its output as scratch.
  RowKernel check = nullptr;
};

RowKernels arithmetic_kernels(Op op, DType dtype);
RowKernels order_kernels(Op op, DType dtype);
RowKernels math_kernels(Op op, DType dtype);
RowKernels trigonometry_kernels(Op op, DType dtype);
RowKernels activation_kernels(Op op, DType dtype);

/// The kernels of any supported elementwise row.
RowKernels row_kernels(Op op, DType dtype);

}  // namespace tenon::kernels
