#include "onnx/fusion/group.hpp"

#include <unordered_set>

#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

Member::Member(const UseDefIndex& uses, const PlannedNode& planned)
    : name(uses.graph().name_of(*planned.node)),
      kernel(planned.kernel),
      inputs(planned.node->inputs),
      output(output_of(planned)) {}

std::vector<Member> members_of(const UseDefIndex& uses, std::span<PlannedNode* const> parts) {
  std::vector<Member> members;
  members.reserve(parts.size());
  for (const PlannedNode* part : parts) members.emplace_back(uses, *part);
  return members;
}

std::vector<ValueId> inputs_of(std::span<PlannedNode* const> parts) {
  std::vector<ValueId> inputs;
  std::unordered_set<ValueId> seen{omitted};
  for (const PlannedNode* part : parts) {
    for (const ValueId input : part->node->inputs) {
      if (seen.insert(input).second) inputs.push_back(input);
    }
    seen.insert(output_of(*part));
  }
  return inputs;
}

Operands::Operands(std::span<const ValueId> ids, const Inputs& inputs)
    : strings_(inputs.strings()) {
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (inputs.has(index)) values_.emplace(ids[index], &inputs.value(index));
  }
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
    return producer != members.end() ? &results[producer - members.begin()] : values_.at(input);
  };
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Member& member = members[index];
    std::vector<const Value*> values(member.inputs.size());
    std::ranges::transform(member.inputs, values.begin(), value_of);
    detail::explained([&] { return "in " + detail::quoted(member.name); },
                      [&] { member.kernel({values, {}, strings_}, {&results[index], 1}); });
  }
  return results.back().tensor();
}

Shape Operands::shape_after(std::span<const Member> views, const Shape& shape) const {
  return view(views, uniform(0, shape)).shape();
}

Fusion fusion_with(const UseDefIndex& uses, const Parts& parts, std::string op_type,
                   FastPath fast_path, std::vector<proto::Attribute> parameters) {
  std::vector<ValueId> ids = inputs_of(parts);
  OpKernel kernel = single([ids, members = members_of(uses, parts),
                            fast_path = std::move(fast_path)](const Inputs& inputs) {
    const Operands operands(ids, inputs);
    const std::optional<Tensor> result = fast_path(operands);
    return result ? *result : operands.run(members);
  });
  return {std::move(op_type), std::move(ids), std::move(kernel), {}, {}, std::move(parameters)};
}

Fusion product_fusion(std::string op_type, std::vector<ValueId> inputs, ProductKernel kernel,
                      const ProductForm& form, std::vector<NodeFacts::Packing> packings) {
  Fusion fusion{std::move(op_type), std::move(inputs),
                single([kernel](const Inputs& given) { return kernel(given, {}); })};
  fusion.facts.product = std::move(kernel);
  fusion.facts.product_form = form;
  fusion.facts.packings = std::move(packings);
  return fusion;
}

Fusion operator_fusion(const UseDefIndex& uses, Node node) {
  NodePlan plan(node, uses.types());
  OpKernel kernel = plan_operator(node, plan);
  return {std::move(node.op_type), std::move(node.inputs), std::move(kernel),
          std::move(plan.facts()), std::move(node.attributes)};
}

Pattern any_product() {
  const auto is_product = [](const PlannedNode& node) { return node.facts.product != nullptr; };
  // The third input of other products is a scale or a zero point.
  const Pattern bias([named = Pattern(roles::bias)](Match& match, Use use, Pattern::Next next) {
    const bool is_bias = is_one_of(*match.parts.back(), {"Conv", "ConvTranspose", "Gemm"});
    return is_bias ? named(match, use, next) : next();
  });
  return node_if(is_product, {roles::input, roles::weights, bias});
}

Pattern with_gain_and_bias(const Pattern& normalised, const Symbol& gain, const Symbol& bias) {
  const auto is_parameter = [](const Match& match, Use use) {
    return match.uses.is_constant(use.value) || match.uses.rank(use.value) == 1;
  };
  const Pattern scaled = (Pattern(gain).where(is_parameter) * normalised) | normalised;
  return (Pattern(bias).where(is_parameter) + scaled) | scaled;
}

std::vector<std::string> op_types(const Parts& parts) {
  std::vector<std::string> types;
  for (const PlannedNode* part : parts) types.push_back(part->node->op_type);
  return types;
}

Tensor uniform(float number, const Shape& shape) {
  return Tensor::from({number}, {}).broadcast_to(shape);
}

std::optional<Shape> constant_shape(const UseDefIndex& uses, ValueId value) {
  return uses.is_constant(value) ? uses.fixed_shape(value) : std::nullopt;
}

}  // namespace tenon::onnx
