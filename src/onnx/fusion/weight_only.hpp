#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Lets MatMul, Gemm and Gather read the codes of a constant that is dequantized for them, so that
/// it is never expanded. It comes after `fuse_quantized_nodes`, which takes the products of two
/// quantized operands.
void keep_weights_quantized(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
