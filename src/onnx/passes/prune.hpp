#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Drops the nodes that no output depends on.
void prune_dead_nodes(Plan& plan);

}  // namespace tenon::onnx
