// The sums of the products of two blocks, row by row.
#pragma once

#include "kernels/block.hpp"

namespace tenon::kernels {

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
