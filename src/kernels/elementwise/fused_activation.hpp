// The activations of f32 models that have no parameters.
#pragma once

#include <cstdint>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// GELU and SiLU are as accurate as the formulas that ONNX defines them by: within 3e-7 of the
/// greater of 1 and their operand. They fall to zero before they would be subnormal, which would
/// make the product after them several times slower.
enum class ActivationKind : std::uint8_t { Gelu, TanhGelu, Silu, HardSwish, Sigmoid, Tanh };

RowKernel activation_row_kernel(ActivationKind kind);

}  // namespace tenon::kernels
