#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Where two values are certainly the same, has nodes read the first: past nodes that change
/// nothing, and for equal small constants and nodes. `prune_dead_nodes` drops what that leaves.
void merge_equal_values(Plan& plan);

}  // namespace tenon::onnx
