// Elementwise work that goes from bytes to bytes.
#pragma once

#include "kernels/quantize/byte_map.hpp"
#include "ops/elementwise/expression.hpp"

namespace tenon::detail {

/// The operands have one dtype, u8 or i8, and broadcast.
Tensor combine_bytes(const Tensor& left, const Tensor& right,
                     const kernels::ByteArithmetic& arithmetic);

/// `function(x)` in the dtype of `x`, which is u8 or i8. It is worked out for each byte once.
Tensor map_bytes(const Tensor& x, FunctionRef<Expression(const Tensor&)> function);

}  // namespace tenon::detail
