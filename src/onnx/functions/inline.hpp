#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Replaces calls of functions with their bodies, unless they can share one that stays, and each
/// name with the value that it means in its scope. The graph points into `model`. Throws for a name
/// that nothing defines or that two things do, for a cycle, and for a function that calls itself.
Graph inline_model(const proto::Model& model);

/// The body for a node that has a `function`, with its attributes and inputs of those types. What
/// the node omits is not among the graph's inputs and outputs.
Graph graph_of_call(const Graph& caller, const Node& call, std::span<const ValueInfo> inputs);

}  // namespace tenon::onnx
