#include "onnx/fusion/group.hpp"

#include <algorithm>

#include "core/axes.hpp"

namespace tenon::onnx {

Member::Member(const UseDefIndex& uses, const PlannedNode& planned)
    : name(uses.graph().name_of(*planned.node)),
      kernel(planned.kernel),
      inputs(planned.node->inputs),
      output(output_of(planned)) {}

std::vector<Member> members_of(const UseDefIndex& uses, const Parts& parts) {
  std::vector<Member> members;
  members.reserve(parts.size());
  for (const PlannedNode* part : parts) members.emplace_back(uses, *part);
  return members;
}

std::vector<ValueId> inputs_of(const Parts& parts) {
  std::vector<ValueId> inputs;
  for (const PlannedNode* part : parts) {
    for (const ValueId input : part->node->inputs) {
      const auto makes_it = [&](const PlannedNode* other) { return output_of(*other) == input; };
      if (input == omitted || std::ranges::any_of(parts, makes_it)) continue;
      if (std::ranges::count(inputs, input) == 0) inputs.push_back(input);
    }
  }
  return inputs;
}

const Value* Operands::find(ValueId id) const {
  for (std::size_t index = 0; index < ids_.size(); ++index) {
    if (ids_[index] == id && inputs_.has(index)) return &inputs_.value(index);
  }
  return nullptr;
}

std::optional<Tensor> Operands::optional(ValueId id) const {
  return id == omitted ? std::nullopt : std::optional((*this)[id]);
}

Tensor Operands::run(std::span<const Member> members, ValueId id, const Tensor& start) const {
  const Value first = start;
  std::vector<Value> results(members.size());
  const auto value_of = [&](ValueId input) -> const Value* {
    if (input == omitted) return nullptr;
    if (input == id) return &first;
    const auto producer = std::ranges::find(members, input, &Member::output);
    return producer != members.end() ? &results[producer - members.begin()] : find(input);
  };
  const auto bodies = &no_body;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    std::vector<const Value*> values(member.inputs.size());
    std::ranges::transform(member.inputs, values.begin(), value_of);
    detail::explained(
        [&] { return "in " + detail::quoted(member.name); },
        [&] { member.kernel({values, {}, inputs_.strings(), bodies}, {&results[index], 1}); });
  }
  return results.back().tensor();
}

Shape Operands::shape_after(std::span<const Member> views, const Shape& shape) const {
  return view(views, uniform(0, shape)).shape();
}

Fusion fusion_with(const UseDefIndex& uses, std::string op_type, Parts parts, Shortcut shortcut) {
  parts = in_order(std::move(parts));
  std::vector<ValueId> ids = inputs_of(parts);
  OpKernel kernel = single([ids, members = members_of(uses, parts),
                            shortcut = std::move(shortcut)](const Inputs& inputs) {
    const Operands operands(ids, inputs);
    const std::optional<Tensor> result = shortcut(operands);
    return result ? *result : operands.run(members);
  });
  return {std::move(op_type), std::move(parts), std::move(ids), std::move(kernel)};
}

std::string joined_type(const Parts& parts) {
  std::string joined;
  for (const PlannedNode* part : parts) joined += (joined.empty() ? "" : "+") + part->node->op_type;
  return joined;
}

Tensor uniform(float number, const Shape& shape) {
  return Tensor::from({number}, {}).broadcast_to(shape);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  Shape common = to;
  return detail::broadcast_with(common, from) && common == to;
}

NodePlan replanning(const UseDefIndex& uses, const Node& node) {
  static constexpr auto bodies = [](const Subgraph&, std::vector<Type>&&) { return Body(); };
  return {node, uses.types(), bodies};
}

std::vector<Value> no_body(std::size_t /*body*/, std::vector<Value> arguments) {
  return arguments;
}

}  // namespace tenon::onnx
