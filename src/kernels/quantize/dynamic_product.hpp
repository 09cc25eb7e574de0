// Dynamic quantization and the int8 GEMM in one step, for a kernel that multiplies many times.
#pragma once

#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

/// The weights are `depth` rows of `dtype`, i8 or u8, and must outlive the step. Its inputs are
/// contiguous: an f32 matrix, and the weights' scale and zero point for each column. `output` is
/// f32.
StepPointer prepare_dynamic_product(const PackedWeights& weights, DType dtype, int64_t depth,
                                    const Layout& output);

}  // namespace tenon::kernels
