// A node that is widened gives a new f32 value, the twin of its f16 output, and a Cast after it
// gives that output for whatever still needs it.
#include "onnx/passes/passes.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "core/parallel/stop.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/plan/infer.hpp"

namespace tenon::onnx {
namespace {

bool is_f16(const Type& type) {
  return type.kind == ValueKind::Tensor && type.dtype == DType::F16;
}

/// Whether its results are elements of its inputs, which need no more range than they have.
bool only_moves(const PlannedNode& planned) {
  return std::ranges::all_of(planned.facts.rows, [](const auto& row) {
    const Op op = row.first;
    return (op >= Op::Convert && op <= Op::Scatter) || (op >= Op::MaskedSelect && op <= Op::Unique);
  });
}

/// Whether it is a built-in operator that has the same meaning in any float.
bool can_be_widened(const PlannedNode& planned) {
  const Node& node = *planned.node;
  const NodeFacts& facts = planned.facts;
  return (is_standard(node.domain) || node.domain == "com.microsoft") && planned.bodies.empty() &&
         !planned.backend && node.function == nullptr && !facts.is_random &&
         std::ranges::none_of(facts.outputs, holds_strings);
}

class Widener {
 public:
  Widener(const Graph& graph, Plan& plan)
      : graph_(graph), plan_(plan), is_constant_(plan.is_initialized) {
    survey(plan.main);
  }

  void widen(PlannedSubgraph& block) {
    std::vector<PlannedNode> nodes;
    for (PlannedNode& planned : block.nodes) {
      detail::check_stop();
      for (PlannedSubgraph& body : planned.bodies) widen(body);
      if (!planned.bodies.empty()) capture_twins(planned);
      if (needs_widening(planned) && add_widened(planned, nodes)) continue;
      if (planned.facts.takes_wide_query && can_be_widened(planned) &&
          is_narrow(planned.node->inputs[0]) && is_narrow(planned.node->outputs[0])) {
        add_with_wide_query(std::move(planned), nodes);
      } else {
        nodes.push_back(std::move(planned));
      }
    }
    block.nodes = std::move(nodes);
  }

 private:
  bool is_narrow(ValueId id) const { return id != omitted && is_f16(plan_.types[id]); }

  void survey(const PlannedSubgraph& block) {
    from_inputs_.insert(block.inputs.begin(), block.inputs.end());
    to_outputs_.insert(block.outputs.begin(), block.outputs.end());
    for (const PlannedNode& planned : block.nodes) {
      const Node& node = *planned.node;
      read_.insert(node.inputs.begin(), node.inputs.end());
      for (const ValueId id : without_omitted(node.outputs)) is_constant_[id] = planned.is_folded;
      if (only_moves(planned) && has_any(from_inputs_, node.inputs))
        from_inputs_.insert(node.outputs.begin(), node.outputs.end());
      for (const PlannedSubgraph& body : planned.bodies) survey(body);
    }
    for (const PlannedNode& planned : std::views::reverse(block.nodes)) {
      if (only_moves(planned) && has_any(to_outputs_, planned.node->outputs))
        to_outputs_.insert(planned.node->inputs.begin(), planned.node->inputs.end());
    }
  }

  /// Whether any of the f16 values among `ids` is in the set.
  template <class Set>
  bool has_any(const Set& set, const std::vector<ValueId>& ids) const {
    return std::ranges::any_of(ids, [&](ValueId id) { return is_narrow(id) && set.contains(id); });
  }

  /// Whether it passes a cache on from the graph's inputs to its outputs.
  bool extends_cache(const PlannedNode& planned) const {
    const Node& node = *planned.node;
    if (only_moves(planned))
      return has_any(from_inputs_, node.inputs) && has_any(to_outputs_, node.outputs);
    const auto attends = [](const auto& row) { return row.first == Op::Attention; };
    return std::ranges::any_of(planned.facts.rows, attends) && node.outputs.size() > 1 &&
           is_narrow(node.outputs[1]);
  }

  bool needs_widening(const PlannedNode& planned) const {
    const Node& node = *planned.node;
    if (!can_be_widened(planned) || extends_cache(planned)) return false;
    return has_any(twins_, node.inputs) || (!only_moves(planned) && has_any(read_, node.outputs));
  }

  void capture_twins(PlannedNode& owner) {
    if (!has_any(twins_, owner.node->captures)) return;
    Node& node = plan_.fused.emplace_back(without_bodies(*owner.node));
    for (const ValueId id : owner.node->captures) {
      if (twins_.contains(id)) node.captures.push_back(twins_.at(id));
    }
    owner.node = &node;
  }

  ValueId add_wide_value(ValueId narrow) {
    const ValueId wide = plan_.add_value(Type::tensor(DType::F32, plan_.types[narrow].shape));
    plan_.widened.emplace(wide, narrow);
    return wide;
  }

  PlannedNode cast(ValueId from, ValueId to, std::string name) {
    static const proto::Attribute::Content to_f16 = code_of(DType::F16);
    static const proto::Attribute::Content to_f32 = code_of(DType::F32);
    constexpr std::int64_t opset = 13;
    Node node{std::move(name), "Cast", {}, opset, {from}, {to}, {}, {}, {}};
    node.attributes.emplace_back("to", is_narrow(to) ? &to_f16 : &to_f32);
    PlannedNode planned = planned_anew(plan_, std::move(node));
    work_out_constants(planned, plan_.types);
    if (!is_narrow(to)) plan_.types[to] = planned.facts.outputs[0];
    return planned;
  }

  /// The positions of the f16 inputs that have no twin, and that the kernel can read as they are.
  /// One input must be f32, and that is no weight if it can be helped.
  std::vector<std::size_t> inputs_left_narrow(const PlannedNode& planned) const {
    const std::vector<ValueId>& inputs = planned.node->inputs;
    std::vector<std::size_t> places = planned.facts.narrow_inputs;
    std::erase_if(places, [&](std::size_t place) {
      return place >= inputs.size() || !is_narrow(inputs[place]) || twins_.contains(inputs[place]);
    });
    const bool has_both_factors = places.size() == 2 && places[0] == 0;
    if (has_both_factors) places.erase(places.begin() + (is_constant_[inputs[0]] ? 1 : 0));
    return places;
  }

  /// Its twin, or else the result of a Cast that is added to `nodes`.
  ValueId wide_form(ValueId id, std::vector<PlannedNode>& nodes) {
    if (twins_.contains(id)) return twins_.at(id);
    const ValueId wide = add_wide_value(id);
    nodes.push_back(cast(id, wide, graph_.name_of(id)));
    return wide;
  }

  void add_twin(ValueId id, ValueId twin, std::vector<PlannedNode>& nodes) {
    twins_.emplace(id, twin);
    nodes.push_back(cast(twin, id, graph_.name_of(id)));
  }

  /// Its caches stay narrow.
  void add_with_wide_query(PlannedNode planned, std::vector<PlannedNode>& nodes) {
    const Node& old = *planned.node;
    Node& node = plan_.fused.emplace_back(without_bodies(old));
    node.name = graph_.name_of(old);
    node.inputs[0] = wide_form(old.inputs[0], nodes);
    node.outputs[0] = add_wide_value(old.outputs[0]);
    planned.facts.outputs[0] = plan_.types[node.outputs[0]];
    planned.node = &node;
    nodes.push_back(std::move(planned));
    add_twin(old.outputs[0], node.outputs[0], nodes);
  }

  /// Adds the node in f32, with the Casts around it. False if it has no such form.
  bool add_widened(const PlannedNode& narrow, std::vector<PlannedNode>& nodes) {
    const Node& old = *narrow.node;
    Node node = without_bodies(old);
    node.name = graph_.name_of(old);
    std::vector<PlannedNode> casts;
    // The second input of CastLike only names a dtype.
    for (ValueId& id :
         std::span(node.inputs).first(old.op_type == "CastLike" ? 1 : old.inputs.size())) {
      if (is_narrow(id)) id = wide_form(id, casts);
    }
    std::optional<PlannedNode> wide;
    try {
      wide = planned_anew(plan_, node);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Cancelled) throw;
      return false;
    }
    if (!give_outputs(*wide, node)) return false;
    for (const std::size_t place : inputs_left_narrow(narrow))
      node.inputs[place] = old.inputs[place];
    wide->node = &plan_.fused.emplace_back(node);
    std::ranges::move(casts, std::back_inserter(nodes));
    nodes.push_back(std::move(*wide));
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId id = old.outputs[index];
      if (node.outputs[index] != id) add_twin(id, node.outputs[index], nodes);
    }
    return true;
  }

  /// Gives `node` a twin for each f16 output that is now f32. False if any other has changed.
  bool give_outputs(PlannedNode& wide, Node& node) {
    work_out_constants(wide, plan_.types);
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      ValueId& id = node.outputs[index];
      const Type& given = wide.facts.outputs[index];
      if (id == omitted || are_alike(given, plan_.types[id])) continue;
      if (!is_narrow(id) || !are_alike(given, Type::tensor(DType::F32))) return false;
      id = add_wide_value(id);
      plan_.types[id] = given;
    }
    return true;
  }

  const Graph& graph_;
  Plan& plan_;
  std::vector<bool> is_constant_;
  /// The values that some node reads.
  std::unordered_set<ValueId> read_;
  /// Those that only nodes which move elements separate from the inputs or outputs of a graph.
  std::unordered_set<ValueId> from_inputs_;
  std::unordered_set<ValueId> to_outputs_;
  std::unordered_map<ValueId, ValueId> twins_;
};

}  // namespace

bool widen_halves(const Graph& graph, Plan& plan) {
  if (std::ranges::none_of(plan.types, is_f16)) return false;
  Widener(graph, plan).widen(plan.main);
  return !plan.widened.empty();
}

}  // namespace tenon::onnx
