// The microkernel of f32 for a product with very few columns.
#pragma once

#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

inline constexpr int64_t most_thin_columns = 2;

/// Null unless it is faster than the plain one.
Microkernel thin_microkernel(int64_t columns, int64_t segment_depth);

}  // namespace tenon::kernels
