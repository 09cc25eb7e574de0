// What a fusion sees of a block: the producer and the uses of each value.
#pragma once

#include <map>

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Nodes of one block.
using Parts = std::vector<PlannedNode*>;

/// What a group of nodes becomes. It takes the place of the last of them.
struct Fusion {
  /// A constant that is worked out just before, when the session is made.
  struct Folding {
    /// It takes the number of a value inside the group, which the fusion frees.
    ValueId output;
    Type type;
    std::vector<ValueId> inputs;
    OpKernel kernel;
  };

  std::string op_type;
  std::vector<ValueId> inputs;
  OpKernel kernel;
  /// For later passes. Its outputs need not be set.
  NodeFacts facts = {};
  decltype(Node::attributes) attributes = {};
  /// Its own parameters, which follow those. Passes and `check` read them as any node's.
  std::vector<proto::Attribute> parameters = {};
  std::optional<Folding> folding = {};
  /// A node whose work it does too, but that stays for its other consumers. Its name comes first.
  const Node* source = nullptr;
  /// If there are none, `apply_rule` gives it those that the pattern named.
  std::vector<NamedOperand> operands = {};
  /// The nodes that it stands for, in order. `apply_rule` sets them.
  Parts parts = {};
  /// By default it follows from theirs.
  RowRole row_role = {};
};

/// It knows only the nodes of the block that is being visited which have one output, a tensor of
/// numbers.
class UseDefIndex {
 public:
  UseDefIndex(const Graph& graph, Plan& plan);

  /// Offers each node that is not folded, in order.
  void visit(detail::FunctionRef<void(PlannedNode&)> visitor);
  /// Offers each from the last to the first, and makes the fusions that `fuse` gives.
  void rewrite(detail::FunctionRef<std::optional<Fusion>(PlannedNode&)> fuse);

  /// The node that gives the value, even if it is folded; or null.
  PlannedNode* definition(ValueId value) const;
  /// The same, unless it is folded.
  PlannedNode* producer(ValueId value) const;
  /// How often nodes and outputs of graphs use it.
  std::size_t use_count(ValueId value) const { return use_counts_[value]; }
  /// Whether only these nodes, which are in order, use the outputs of all but the last.
  bool is_closed(const Parts& parts) const;

  const Graph& graph() const { return graph_; }
  std::span<const Type> types() const { return plan_.types; }
  const Type& type(ValueId value) const { return plan_.types[value]; }
  /// The dtype that it has in the model, to which the constants beside it were rounded.
  DType written_dtype(ValueId value) const {
    return plan_.widened.contains(value) ? DType::F16 : type(value).dtype;
  }
  std::optional<std::int64_t> rank(ValueId value) const;
  /// Its shape, if all the sizes are numbers.
  std::optional<Shape> fixed_shape(ValueId value) const;
  bool is_constant(ValueId value) const { return value != omitted && is_constant_[value]; }
  /// Whether it follows from constants and shapes alone, so that a warm run does not compute it.
  bool is_shape_constant(ValueId value) const {
    return value == omitted || is_shape_constant_[value];
  }
  /// The value of a constant with one element, if it would add no axis to `other`.
  std::optional<double> scalar(ValueId value, ValueId other) const;
  /// The elements of a small constant.
  std::optional<std::vector<std::int64_t>> integers(ValueId value) const;

 private:
  /// Calls `work` on each block, with `nodes_` and `positions_` set for it.
  void enter(PlannedSubgraph& block, detail::FunctionRef<void()> work);
  bool is_known(const PlannedNode& planned) const;
  void replace(Fusion fusion);
  PlannedNode folded_node(Fusion::Folding folding, const Node& consumer);
  void close_gaps(PlannedSubgraph& block);
  void count_uses(const Node& node, int change);

  const Graph& graph_;
  Plan& plan_;
  std::vector<std::size_t> use_counts_;
  std::vector<bool> is_constant_;
  std::vector<bool> is_shape_constant_;
  std::span<PlannedNode> nodes_;
  /// For each value, that of its producer in `nodes_`. One that is left from another block is out
  /// of date.
  std::vector<std::size_t> positions_;
  /// By the position of the node that they go before.
  std::map<std::size_t, PlannedNode> foldings_;
};

/// In the order of their block, without repeats.
Parts in_order(Parts parts);

/// Whether it is that operator of the default domain, in a version that broadcasts as NumPy does.
bool is_operator(const PlannedNode& planned, std::string_view op_type);
bool is_one_of(const PlannedNode& planned, std::initializer_list<std::string_view> op_types);

/// Whether it gives the elements of its first input in the same order, in another shape.
bool is_reshape(const PlannedNode& planned);

/// Whether they are equal as far as exporters round the numbers in formulas of that dtype.
bool is_near(double found, double number, DType dtype = DType::F32);

inline ValueId input_of(const PlannedNode& planned, std::size_t index) {
  return index < planned.node->inputs.size() ? planned.node->inputs[index] : omitted;
}

inline ValueId output_of(const PlannedNode& planned) {
  return planned.node->outputs[0];
}

template <class T>
std::optional<T> attribute_of(const PlannedNode& planned, std::string_view name) {
  for (const auto& [own_name, content] : planned.node->attributes) {
    if (own_name == name && std::holds_alternative<T>(*content)) return std::get<T>(*content);
  }
  return std::nullopt;
}

/// The bounds of a Clip, if they are constant and in order.
std::optional<kernels::ClampBounds> bounds_of(const UseDefIndex& uses, const PlannedNode& clip);

}  // namespace tenon::onnx
