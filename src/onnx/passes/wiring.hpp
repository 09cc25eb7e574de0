// What a fusion sees of a block: who makes and who reads each value.
#pragma once

#include <unordered_map>

#include "onnx/runtime/plan.hpp"

namespace tenon::onnx {

/// What a group of nodes becomes.
struct Fusion {
  std::string op_type;
  /// The nodes that it stands for, without the last.
  std::vector<PlannedNode*> parts;
  std::vector<ValueId> inputs;
  Kernel kernel;
  std::vector<NodeFacts::Packing> packings = {};
  ProductKernel product = {};
  std::optional<kernels::Activation> activation = {};
};

/// A match works back from the last node of its group.
class Wiring {
 public:
  explicit Wiring(Plan& plan);

  /// Offers each f32 node to `match`, in order, and makes the fusions that it gives.
  void rewrite(detail::FunctionRef<std::optional<Fusion>(const PlannedNode&)> match);

  /// The node that makes the value, if that many nodes read it and nothing else does; otherwise
  /// null.
  PlannedNode* maker(ValueId value, std::size_t readers = 1) const;
  /// The same, if it is of that operator.
  PlannedNode* maker(ValueId value, std::string_view op_type, std::size_t readers = 1) const;

  const Type& type(ValueId value) const { return plan_.types[value]; }
  /// The value of a constant with one element, if it would add no axis to `other`.
  std::optional<double> scalar(ValueId value, ValueId other) const;
  /// The elements of a small constant.
  std::optional<std::vector<std::int64_t>> integers(ValueId value) const;
  /// Of the two inputs of a node, the one beside a scalar that is `number` in f32, or `omitted`.
  ValueId beside(const PlannedNode& node, double number) const;

 private:
  void survey(const PlannedBlock& block);
  void rewrite(PlannedBlock& block,
               detail::FunctionRef<std::optional<Fusion>(const PlannedNode&)> match);
  void replace(PlannedNode& last, Fusion fusion);
  void count_reads(const Node& node, int change);

  Plan& plan_;
  std::vector<std::size_t> readers_;
  std::vector<bool> is_constant_;
  /// Of the block that is being rewritten.
  std::unordered_map<ValueId, PlannedNode*> makers_;
};

/// Whether it is that operator of the default domain, in a version that broadcasts as NumPy does.
bool is_operator(const PlannedNode& planned, std::string_view op_type);

inline ValueId input_of(const PlannedNode& planned, std::size_t index) {
  return index < planned.node->inputs.size() ? planned.node->inputs[index] : omitted;
}

template <class T>
std::optional<T> attribute_of(const PlannedNode& planned, std::string_view name) {
  for (const auto& [own_name, content] : planned.node->attributes) {
    if (own_name == name && std::holds_alternative<T>(*content)) return std::get<T>(*content);
  }
  return std::nullopt;
}

// The fusions, each in a file of its own.
std::optional<Fusion> match_activation(const Wiring& wiring, const PlannedNode& last);
std::optional<Fusion> match_layer_norm(const Wiring& wiring, const PlannedNode& last);
std::optional<Fusion> match_attention(const Wiring& wiring, const PlannedNode& last);
std::optional<Fusion> match_epilogue(const Wiring& wiring, const PlannedNode& last);

}  // namespace tenon::onnx
