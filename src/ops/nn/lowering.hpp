// Packing f32 weights for products that round both their operands, to bf16 or to i8.
#pragma once

#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// Whether the CPU multiplies in that dtype faster than in f32.
bool is_faster_than_f32(DType dtype);

// Whether a product by weights of that shape is heavy enough to gain, on this CPU.
bool suits_lowered_matrix(const Shape& matrix, DType dtype);
bool suits_lowered_filter(const Shape& filter, const FilterUse& use, DType dtype);

// For weights that suit, and are aligned. The results stand for f32.
Weights pack_lowered_matrix(const Tensor& matrix, DType dtype);
Weights pack_lowered_filter(const Tensor& filter, DType dtype);

}  // namespace tenon::detail
