// Nodes of one backend, as a model for it to compile and as the node that calls the result.
#pragma once

#include <unordered_map>

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

struct Surroundings {
  const Graph& graph;
  std::span<const Type> types;
  /// For each value, how many nodes and outputs of graphs read it.
  std::vector<std::size_t> reads = {};
  /// The values that a subgraph gets as weights.
  std::unordered_map<ValueId, proto::Constant> constants = {};
};

struct Delegate {
  Node node;
  NodeFacts facts;
  SubgraphReport report;
};

/// The nodes are in the order of running. Only one that is alone may have a fallback copy.
Delegate make_delegate(const std::vector<const PlannedNode*>& group, const Surroundings& around);

}  // namespace tenon::onnx
