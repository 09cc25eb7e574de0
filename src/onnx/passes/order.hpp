#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Finds what each node captures, and puts it after those that it reads from, keeping the order of
/// a graph that is so already. Throws for a cycle.
void order_nodes(Graph& graph);

}  // namespace tenon::onnx
