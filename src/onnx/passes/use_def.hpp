// What a fusion sees of a block: who makes and who reads each value.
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
  /// The nodes that it stands for, in any order and perhaps with repeats.
  Parts parts;
  std::vector<ValueId> inputs;
  OpKernel kernel;
  /// For later passes. Its outputs need not be set.
  NodeFacts facts = {};
  decltype(Node::attributes) attributes = {};
  std::optional<Folding> folding = {};
};

/// It knows only the nodes of the block that is being rewritten which have one output, a tensor of
/// numbers, and are not folded.
class UseDefIndex {
 public:
  enum class Order : std::uint8_t { Forward, Backward };
  using Match = detail::FunctionRef<std::optional<Fusion>(PlannedNode&)>;

  UseDefIndex(const Graph& graph, Plan& plan);

  /// Offers each node to `match`, and makes the fusions that it gives, unless something else reads
  /// a value inside.
  void rewrite(Order order, Match match);

  /// The node that makes the value, or null.
  PlannedNode* producer(ValueId value) const;
  /// The same, if it is of that operator.
  PlannedNode* producer(ValueId value, std::string_view op_type) const;
  /// The same, if the value is read just once.
  PlannedNode* private_producer(ValueId value, std::string_view op_type) const;
  /// The node that reads the value, if it is read just once; otherwise null.
  PlannedNode* consumer(ValueId value) const;
  /// How often nodes read it. An output of a block counts as more reads than any group has.
  std::size_t reads(ValueId value) const { return reads_[value]; }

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
  /// Of the two inputs of a node, the one beside a scalar that is near `number`, or `omitted`.
  ValueId beside(const PlannedNode& node, double number) const;

 private:
  /// A position in `nodes_`, and which of that node's inputs it is.
  struct Use {
    std::size_t node = 0;
    std::size_t input = 0;
  };

  void survey(const PlannedSubgraph& block);
  void rewrite(PlannedSubgraph& block, Order order, Match match);
  /// Notes the node at that position as a producer and a consumer.
  void locate(std::size_t position);
  PlannedNode* known_node(std::size_t position) const;
  bool is_closed(const Parts& parts) const;
  void replace(Fusion fusion);
  PlannedNode folded_node(Fusion::Folding folding, const Node& consumer);
  void close_gaps(PlannedSubgraph& block);
  void count_reads(const Node& node, int change);

  const Graph& graph_;
  Plan& plan_;
  std::vector<std::size_t> reads_;
  std::vector<bool> is_constant_;
  std::vector<bool> is_shape_constant_;
  std::span<PlannedNode> nodes_;
  /// For each value, a position in `nodes_`. One that is left from another block is out of date.
  std::vector<std::size_t> producers_;
  std::vector<Use> consumers_;
  /// By the position of the node that they go before.
  std::map<std::size_t, PlannedNode> foldings_;
};

/// In the order of their block, without repeats.
Parts in_order(Parts parts);

/// Whether it is that operator of the default domain, in a version that broadcasts as NumPy does.
bool is_operator(const PlannedNode& planned, std::string_view op_type);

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

/// Of the two inputs of a node, the one beside `value`, or `omitted` if neither is that.
inline ValueId other_input(const PlannedNode& planned, ValueId value) {
  if (input_of(planned, 0) == value) return input_of(planned, 1);
  return input_of(planned, 1) == value ? input_of(planned, 0) : omitted;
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

// The fusions, each in a file of its own.
void fuse_arctangents(UseDefIndex& uses);
std::optional<Fusion> match_padding(const UseDefIndex& uses, PlannedNode& conv);
std::optional<Fusion> match_activation(const UseDefIndex& uses, PlannedNode& last);
std::optional<Fusion> match_layer_norm(const UseDefIndex& uses, PlannedNode& scaling);
std::optional<Fusion> match_group_norm(const UseDefIndex& uses, PlannedNode& instance_norm);
std::optional<Fusion> match_attention(const UseDefIndex& uses, PlannedNode& last);
std::optional<Fusion> match_affine(const UseDefIndex& uses, PlannedNode& product);
std::optional<Fusion> match_batch_norm(const UseDefIndex& uses, PlannedNode& norm);
std::optional<Fusion> match_epilogue(const UseDefIndex& uses, PlannedNode& product);
std::optional<Fusion> match_chain(const UseDefIndex& uses, PlannedNode& last);

}  // namespace tenon::onnx
