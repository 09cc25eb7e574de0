// GELU as models compute it.
#pragma once

#include "tenon/ops/activation.hpp"

namespace tenon::onnx {

/// In f32 it is 0 below -9, as ONNX's formula is. The true values are under 2e-18 there, and those
/// that are subnormal would make the product that follows several times slower.
Tensor model_gelu(const Tensor& x, GeluApproximation form);

}  // namespace tenon::onnx
