// Taking the conversions around quantized operations into the operations.
#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Constants must have been marked. It comes before the other fusions, which may go on from its
/// own.
void fuse_quantized_nodes(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
