// GEMV: products with one column or row, which would leave the microkernel all but empty.
#pragma once

#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

/// Bools are counted in u32, and a count that wrapped would read as false: so deep a product of
/// them is counted in u64.
Capability row_with_room_to_count(const Capability& row, int64_t depth);

/// Null unless the output has one column, or one row and a right operand that lies well for it.
StepPointer prepare_gemv(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm);
/// The product with a column of ones, which is not an input of the step.
StepPointer prepare_row_sums(const MatrixStack& left, Gemm gemm);

// These sum the products of two blocks.

using DotKernel = void (*)(const ConstBlock& left, const ConstBlock& right, int64_t rows,
                           int64_t columns, std::byte* sums);

/// For operands of an accumulator's dtype; or of f16, bf16, i8 or u8, which it sums in 32 bits.
/// Null for any other.
DotKernel dot_kernel(DType operand);

/// For each column of `right`, the sum of its elements times those of the one row `factors`.
using ColumnDotKernel = void (*)(const std::byte* factors, const ConstBlock& right, int64_t rows,
                                 int64_t columns, std::byte* sums);

/// For floats, complex numbers and 32-bit integers; null for other dtypes.
ColumnDotKernel column_dot_kernel(DType operand);

}  // namespace tenon::kernels
