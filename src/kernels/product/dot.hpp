// The sums of the products of two blocks, row by row.
#pragma once

#include "kernels/block.hpp"

namespace tenon::kernels {

using DotKernel = void (*)(const ConstBlock& left, const ConstBlock& right, int64_t rows,
                           int64_t columns, std::byte* sums);

/// For operands of an accumulator's dtype; or of f16, bf16, i8 or u8, which it sums in 32 bits.
/// Null for any other.
DotKernel dot_kernel(DType operand);

}  // namespace tenon::kernels
