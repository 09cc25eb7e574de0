// The first half of making a session: all that can be decided without reading large weights.
#pragma once

#include <vector>

#include "onnx/graph/graph.hpp"
#include "onnx/operators/operator.hpp"
#include "tenon/onnx/check.hpp"

namespace tenon::onnx {

struct PlannedNode {
  const Node* node;
  Kernel kernel;
  NodeFacts facts;
  /// Whether it runs once, when the session is made.
  bool is_folded = false;
};

/// It points into its graph. Its nodes can be run only if its report has no blocker.
struct Plan {
  std::vector<PlannedNode> nodes;
  Report report;
};

Plan make_plan(const Graph& graph, const SessionOptions& options);

}  // namespace tenon::onnx
