#include "onnx/plan/plan.hpp"

namespace tenon::onnx {
namespace {

bool any_node(const PlannedSubgraph& block, bool NodeFacts::* flag) {
  bool is_set = false;
  for_each_planned(block, [&](const PlannedNode& planned) { is_set |= planned.facts.*flag; });
  return is_set;
}

}  // namespace

bool Plan::is_random() const {
  return any_node(main, &NodeFacts::is_random);
}

bool Plan::has_strings() const {
  return std::ranges::any_of(types, holds_strings) || any_node(main, &NodeFacts::hides_strings);
}

std::vector<std::size_t> Plan::count_uses() const {
  std::vector<std::size_t> uses(types.size());
  const auto count = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : without_omitted(values)) ++uses[value];
  };
  count(main.outputs);
  for_each_planned(main, [&](const PlannedNode& planned) {
    count(planned.node->inputs);
    for (const PlannedSubgraph& body : planned.bodies) count(body.outputs);
  });
  return uses;
}

ValueId Plan::add_value(Type type) {
  types.push_back(std::move(type));
  is_initialized.push_back(false);
  return types.size() - 1;
}

ValueId Plan::model_value(ValueId id) const {
  if (widened.contains(id)) return widened.at(id);
  return sliced.contains(id) ? sliced.at(id) : id;
}

}  // namespace tenon::onnx
