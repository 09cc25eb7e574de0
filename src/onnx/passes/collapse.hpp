#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Replaces the nodes that have a backend with as few subgraphs as can run without a cycle, and
/// lists those in the report. No node may be dead.
void collapse_subgraphs(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
