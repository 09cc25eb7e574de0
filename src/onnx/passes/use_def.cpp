#include "onnx/passes/use_def.hpp"

#include <cmath>

#include "onnx/passes/row_roles.hpp"

namespace tenon::onnx {

Parts in_order(Parts parts) {
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  return parts;
}

bool is_operator(const PlannedNode& planned, std::string_view op_type) {
  const Node& node = *planned.node;
  if (node.op_type != op_type) return false;
  // These two of com.microsoft are the same as their namesakes.
  if (node.domain == "com.microsoft")
    return op_type == "QuantizeLinear" || op_type == "DequantizeLinear";
  return node.domain.empty() && node.opset >= 7;
}

bool is_one_of(const PlannedNode& planned, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types,
                             [&](std::string_view each) { return is_operator(planned, each); });
}

bool is_reshape(const PlannedNode& planned) {
  return is_one_of(planned, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
}

bool is_near(double found, double number, DType dtype) {
  const double of_halves = dtype == DType::F16 ? 0x1p-10 : 0x1p-7;
  return std::abs(found - number) <=
         std::abs(number) * (itemsize(dtype) == 2 ? of_halves : 0x1p-21);
}

std::optional<kernels::ClampBounds> bounds_of(const UseDefIndex& uses, const PlannedNode& clip) {
  const auto bound = [&](std::size_t input, std::string_view name,
                         float otherwise) -> std::optional<double> {
    if (clip.node->opset < 11) return attribute_of<float>(clip, name);
    if (input_of(clip, input) == omitted)
      return attribute_of<float>(clip, name).value_or(otherwise);
    return uses.scalar(input_of(clip, input), input_of(clip, 0));
  };
  const std::optional<double> low = bound(1, "min", kernels::ClampBounds().low);
  const std::optional<double> high = bound(2, "max", kernels::ClampBounds().high);
  if (!low || !high || !(*low <= *high)) return std::nullopt;
  return kernels::ClampBounds{static_cast<float>(*low), static_cast<float>(*high)};
}

UseDefIndex::UseDefIndex(const Graph& graph, Plan& plan)
    : graph_(graph),
      plan_(plan),
      use_counts_(plan.count_uses()),
      is_constant_(plan.is_initialized),
      is_shape_constant_(plan.is_initialized),
      positions_(plan.types.size()) {
  for_each_planned(plan.main, [&](const PlannedNode& planned) {
    const Node& node = *planned.node;
    const bool keeps_shape_constant =
        planned.bodies.empty() && !planned.facts.is_random &&
        std::ranges::all_of(node.inputs, [&](ValueId input) { return is_shape_constant(input); });
    for (const ValueId output : without_omitted(node.outputs)) {
      is_constant_[output] = planned.is_folded;
      is_shape_constant_[output] =
          keeps_shape_constant || node.op_type == "Shape" || node.op_type == "Size";
    }
  });
}

void UseDefIndex::count_uses(const Node& node, int change) {
  for (const ValueId input : without_omitted(node.inputs)) use_counts_[input] += change;
}

void UseDefIndex::visit(detail::FunctionRef<void(PlannedNode&)> visitor) {
  enter(plan_.main, [&] {
    for (PlannedNode& planned : nodes_) {
      if (is_known(planned) && !planned.is_folded) visitor(planned);
    }
  });
}

void UseDefIndex::rewrite(detail::FunctionRef<std::optional<Fusion>(PlannedNode&)> fuse) {
  enter(plan_.main, [&] {
    for (std::size_t position = nodes_.size(); position-- > 0;) {
      PlannedNode& planned = nodes_[position];
      if (!is_known(planned) || planned.is_folded) continue;
      if (std::optional<Fusion> fusion = fuse(planned)) replace(std::move(*fusion));
    }
  });
}

void UseDefIndex::enter(PlannedSubgraph& block, detail::FunctionRef<void()> work) {
  for (PlannedNode& planned : block.nodes) {
    for (PlannedSubgraph& body : planned.bodies) enter(body, work);
  }
  nodes_ = block.nodes;
  for (std::size_t position = 0; position < nodes_.size(); ++position) {
    if (is_known(nodes_[position])) positions_[output_of(nodes_[position])] = position;
  }
  work();
  close_gaps(block);
}

bool UseDefIndex::is_known(const PlannedNode& planned) const {
  return planned.node != nullptr && planned.node->outputs.size() == 1 &&
         output_of(planned) != omitted && type(output_of(planned)).kind == ValueKind::Tensor;
}

bool UseDefIndex::is_closed(const Parts& parts) const {
  if (parts.size() == 1) return true;
  std::vector<ValueId> inner_uses;
  for (const PlannedNode* part : parts)
    std::ranges::copy(part->node->inputs, std::back_inserter(inner_uses));
  std::ranges::sort(inner_uses);
  return std::all_of(parts.begin(), parts.end() - 1, [&](const PlannedNode* part) {
    const ValueId value = output_of(*part);
    return std::ranges::equal_range(inner_uses, value).size() == use_counts_[value];
  });
}

void UseDefIndex::replace(Fusion fusion) {
  PlannedNode& last = *fusion.parts.back();
  last.row_role = fusion.row_role.index() != 0 ? std::move(fusion.row_role)
                                               : joined_role(fusion.parts, fusion.inputs);
  Node node;
  node.op_type = std::move(fusion.op_type);
  node.opset = last.node->opset;
  node.inputs = std::move(fusion.inputs);
  node.outputs = last.node->outputs;
  node.attributes = std::move(fusion.attributes);
  for (proto::Attribute& parameter : fusion.parameters) {
    const proto::Attribute& kept = plan_.parameters.emplace_back(std::move(parameter));
    node.attributes.emplace_back(kept.name, &kept.content);
  }
  if (fusion.source != nullptr) node.name = graph_.name_of(*fusion.source) + "+";
  for (PlannedNode* part : fusion.parts) {
    node.name += graph_.name_of(*part->node) + (part == &last ? "" : "+");
    count_uses(*part->node, -1);
    part->node = nullptr;
  }
  count_uses(node, 1);
  const std::size_t position = &last - nodes_.data();
  if (fusion.folding) foldings_.emplace(position, folded_node(std::move(*fusion.folding), node));
  fusion.facts.outputs = {type(node.outputs[0])};
  last.node = &plan_.fused.emplace_back(std::move(node));
  last.kernel = std::move(fusion.kernel);
  last.facts = std::move(fusion.facts);
  last.operands = std::move(fusion.operands);
}

PlannedNode UseDefIndex::folded_node(Fusion::Folding folding, const Node& consumer) {
  Node& node = plan_.fused.emplace_back();
  node.name = consumer.name;
  node.op_type = consumer.op_type;
  node.opset = consumer.opset;
  node.inputs = std::move(folding.inputs);
  node.outputs.push_back(folding.output);
  count_uses(node, 1);
  plan_.types[folding.output] = folding.type;
  is_constant_[folding.output] = true;
  is_shape_constant_[folding.output] = true;
  PlannedNode planned{.node = &node, .kernel = std::move(folding.kernel), .is_folded = true};
  planned.facts.outputs = {std::move(folding.type)};
  return planned;
}

void UseDefIndex::close_gaps(PlannedSubgraph& block) {
  nodes_ = {};
  if (!foldings_.empty()) {
    std::vector<PlannedNode> nodes;
    nodes.reserve(block.nodes.size() + foldings_.size());
    for (std::size_t position = 0; position < block.nodes.size(); ++position) {
      if (auto folding = foldings_.extract(position)) nodes.push_back(std::move(folding.mapped()));
      nodes.push_back(std::move(block.nodes[position]));
    }
    block.nodes = std::move(nodes);
  }
  std::erase_if(block.nodes, [](const PlannedNode& planned) { return planned.node == nullptr; });
}

PlannedNode* UseDefIndex::definition(ValueId value) const {
  if (value == omitted || positions_[value] >= nodes_.size()) return nullptr;
  PlannedNode& found = nodes_[positions_[value]];
  return is_known(found) && output_of(found) == value ? &found : nullptr;
}

PlannedNode* UseDefIndex::producer(ValueId value) const {
  return is_constant(value) ? nullptr : definition(value);
}

std::optional<std::int64_t> UseDefIndex::rank(ValueId value) const {
  const std::optional<Sizes>& shape = type(value).shape;
  return shape ? std::optional(std::ssize(*shape)) : std::nullopt;
}

std::optional<Shape> UseDefIndex::fixed_shape(ValueId value) const {
  const std::optional<Sizes>& shape = type(value).shape;
  if (!shape || !are_numbers(*shape)) return std::nullopt;
  return Shape(numbers(*shape));
}

std::optional<double> UseDefIndex::scalar(ValueId value, ValueId other) const {
  if (!is_constant(value)) return std::nullopt;
  const std::optional<Tensor>& constant = type(value).constant;
  if (!constant || constant->numel() != 1 || constant->rank() > rank(other).value_or(0))
    return std::nullopt;
  return constant->item<double>();
}

std::optional<std::vector<std::int64_t>> UseDefIndex::integers(ValueId value) const {
  if (!is_constant(value) || !type(value).constant) return std::nullopt;
  return type(value).constant->to_vector<std::int64_t>();
}

}  // namespace tenon::onnx
