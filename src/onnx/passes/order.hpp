#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Puts each node after those that it reads from, keeping the order of a graph that is so already.
/// Throws for a value that nothing produces or that two things do, and for a cycle.
void order_nodes(Graph& graph);

}  // namespace tenon::onnx
