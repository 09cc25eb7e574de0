#include "onnx/passes/passes.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "io/file.hpp"
#include "onnx/passes/use_def.hpp"
#include "onnx/plan/key.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {
namespace {

std::string key_of(const Tensor& constant) {
  Key key;
  key.add(constant.dtype());
  key.add(constant.shape());
  return key.bytes.append(detail::bytes_of(constant.contiguous()));
}

/// Nothing for a node that must run even if its twin has.
std::optional<std::string> key_of(const PlannedNode& planned) {
  const NodeFacts& facts = planned.facts;
  if (facts.is_random || facts.copy || facts.prepare || !planned.bodies.empty())
    return std::nullopt;
  Key key;
  key.add_operation(*planned.node);
  key.add(planned.node->inputs);
  return std::move(key.bytes);
}

class Merger {
 public:
  explicit Merger(Plan& plan)
      : plan_(plan), firsts_(plan.types.size()), is_literal_(plan.is_initialized) {
    std::iota(firsts_.begin(), firsts_.end(), ValueId{0});
    for (ValueId id = 0; id < firsts_.size(); ++id) {
      if (is_small_literal(id)) merge_literal(id, initializers_);
    }
  }

  /// Values of different blocks are not merged, since a subgraph would capture more.
  void merge(PlannedSubgraph& block) {
    Literals literals;
    std::unordered_map<std::string, const Node*> nodes;
    for (PlannedNode& planned : block.nodes) {
      redirect(planned);
      for (PlannedSubgraph& body : planned.bodies) merge(body);
      const std::vector<ValueId>& outputs = planned.node->outputs;
      if (outputs.empty() || !std::ranges::all_of(planned.facts.outputs, &Type::is_tensor))
        continue;
      if (outputs[0] != omitted && planned.node->op_type == "Constant") {
        is_literal_[outputs[0]] = true;
        if (is_small_literal(outputs[0])) merge_literal(outputs[0], literals);
      } else if (const ValueId source = passed_on(planned); source != omitted) {
        if (outputs[0] != omitted) firsts_[outputs[0]] = source;
      } else if (std::optional<std::string> key = key_of(planned)) {
        merge_outputs(*planned.node, *nodes.emplace(std::move(*key), planned.node).first->second);
      }
    }
  }

 private:
  using Literals = std::unordered_map<std::string, ValueId>;

  bool is_small_literal(ValueId id) const {
    const std::optional<Tensor>& constant = plan_.types[id].constant;
    return is_literal_[id] && constant && dtypes::arithmetic.contains(constant->dtype());
  }

  void merge_literal(ValueId id, Literals& literals) {
    std::string key = key_of(*plan_.types[id].constant);
    Literals& home = initializers_.contains(key) ? initializers_ : literals;
    firsts_[id] = home.emplace(std::move(key), id).first->second;
  }

  void merge_outputs(const Node& node, const Node& first) {
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != omitted) firsts_[node.outputs[index]] = first.outputs[index];
    }
  }

  bool is_one(ValueId id) const {
    if (!is_small_literal(id)) return false;
    const Tensor& constant = *plan_.types[id].constant;
    return constant.rank() == 0 && !is_complex(constant.dtype()) && constant.item<double>() == 1;
  }

  /// The input that the node gives as its first output, or `omitted`.
  ValueId passed_on(const PlannedNode& planned) const {
    const Node& node = *planned.node;
    if (!node.domain.empty() || planned.facts.is_random || planned.facts.copy) return omitted;
    const ValueId first = input_of(planned, 0);
    if (node.op_type == "Identity" || node.op_type == "Dropout") return first;
    if (node.op_type == "Cast" || node.op_type == "CastLike") {
      // A cast to an 8-bit float saturates, even from the same dtype.
      const ElementType element = plan_.types[first].element();
      const bool is_same = element == planned.facts.outputs[0].element();
      return is_same && dtypes::arithmetic.contains(element.dtype) ? first : omitted;
    }
    const bool multiplies = is_operator(planned, "Mul");
    if ((multiplies || is_operator(planned, "Div")) && is_one(node.inputs[1])) return first;
    return multiplies && is_one(first) ? node.inputs[1] : omitted;
  }

  void redirect(PlannedNode& planned) {
    const Node& old = *planned.node;
    const auto moves = [&](ValueId id) { return id != omitted && firsts_[id] != id; };
    if (std::ranges::none_of(old.inputs, moves) && std::ranges::none_of(old.captures, moves))
      return;
    Node& node = plan_.fused.emplace_back(without_bodies(old));
    for (ValueId& input : node.inputs) {
      if (moves(input)) input = firsts_[input];
    }
    // The old ones stay, since a subgraph may give one as its output.
    for (const ValueId capture : old.captures) {
      if (moves(capture)) node.captures.push_back(firsts_[capture]);
    }
    planned.node = &node;
  }

  Plan& plan_;
  /// For each value, the first that is the same.
  std::vector<ValueId> firsts_;
  /// Whether the model spells it out, as an initializer or a Constant.
  std::vector<bool> is_literal_;
  Literals initializers_;
};

}  // namespace

void merge_equal_values(Plan& plan) {
  Merger(plan).merge(plan.main);
}

}  // namespace tenon::onnx
