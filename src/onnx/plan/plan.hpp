// The first half of making a session: all that can be decided without reading large weights.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "onnx/operators/framework/node_plan.hpp"
#include "onnx/plan/row_role.hpp"
#include "tenon/onnx/check.hpp"

namespace tenon::onnx {

struct PlannedNode;

struct PlannedSubgraph {
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<PlannedNode> nodes;
};

/// An operand of a fused node, with the name that the fusion's pattern has for it.
struct NamedOperand {
  bool operator==(const NamedOperand&) const = default;

  std::string_view role;
  ValueId value;
};

struct PlannedNode {
  const Node* node;
  OpKernel kernel = {};
  NodeFacts facts = {};
  std::vector<PlannedSubgraph> bodies = {};
  /// Whether it runs once, when the session is made.
  bool is_folded = false;
  /// Null for "cpu". Its fallback copy, if any, is that of `facts`.
  std::shared_ptr<ExecutionBackend> backend = {};
  /// Of a fused node. They are values of the model: weights count as they were before any folding.
  std::vector<NamedOperand> operands = {};
  RowRole row_role = {};
};

/// Visits the nodes of a block in order, and those of a subgraph before the node that holds it.
template <class Block, class Visitor>
void for_each_planned(Block& block, const Visitor& visit) {
  for (auto& planned : block.nodes) {
    for (auto& body : planned.bodies) for_each_planned(body, visit);
    visit(planned);
  }
}

/// It points into its graph. Its nodes can be run only if its report has no blocker.
struct Plan {
  /// Whether the same inputs may give other outputs.
  bool is_random() const;
  bool has_strings() const;
  /// For each value, how many inputs of nodes and outputs of graphs it is.
  std::vector<std::size_t> count_uses() const;
  /// For a pass. It is not constant.
  ValueId add_value(Type type);
  /// The value of the model that one of a pass stands for. Any other stands for itself.
  ValueId model_value(ValueId id) const;

  PlannedSubgraph main;
  /// Of each value of the graph, and then of those that passes made. They hold in every run.
  std::vector<Type> types;
  /// Whether inference left open any size that it could have presumed.
  bool has_doubts = false;
  /// The f32 values that stand for f16 ones of the model, each with that one.
  std::map<ValueId, ValueId> widened;
  /// The values that hold some rows of one of the model, each with that one.
  std::map<ValueId, ValueId> sliced;
  /// For each value, whether its initializer holds: it has one, and runs do not override it.
  std::vector<bool> is_initialized;
  Report report;
  /// The nodes that passes made, and the attributes that they gave them.
  std::list<Node> fused;
  std::list<proto::Attribute> parameters;
};

/// The values in `overridden` follow the model's inputs, as inputs too.
Plan make_plan(const Graph& graph, const SessionOptions& options,
               const std::vector<ValueId>& overridden = {});
/// Without optimising. Throws for the first blocker.
Plan make_plain_plan(const Graph& graph);

/// Fills in the shapes of a plan's report with the sizes that are likely but not certain.
void presume_sizes(const Graph& graph, Plan& plan, const std::vector<ValueId>& overridden = {});

}  // namespace tenon::onnx
