#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Keeps the values between the nodes of an f16 model in f32, where they do not overflow. Weights,
/// caches, and the inputs and outputs of graphs stay narrow, and a Cast still rounds. Constant
/// nodes must be marked. Says whether it changed anything; it leaves Casts to be merged and pruned.
bool widen_halves(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
