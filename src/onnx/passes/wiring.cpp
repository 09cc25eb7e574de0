#include "onnx/passes/wiring.hpp"

#include <cmath>

#include "onnx/passes/fuse.hpp"

namespace tenon::onnx {

bool is_operator(const PlannedNode& planned, std::string_view op_type) {
  return planned.node->op_type == op_type && planned.node->domain.empty() &&
         planned.node->opset >= 7;
}

Wiring::Wiring(Plan& plan)
    : plan_(plan), readers_(plan.types.size()), is_constant_(plan.is_initialized) {
  survey(plan.main);
}

void Wiring::count_reads(const Node& node, int change) {
  for (const ValueId input : node.inputs) {
    if (input != omitted) readers_[input] += change;
  }
}

void Wiring::survey(const PlannedBlock& block) {
  // An output can be inside no group, however many readers that expects.
  for (const ValueId output : block.outputs) readers_[output] += plan_.types.size();
  for (const PlannedNode& planned : block.nodes) {
    count_reads(*planned.node, 1);
    for (const ValueId output : planned.node->outputs) {
      if (output != omitted) is_constant_[output] = planned.is_folded;
    }
    for (const PlannedBlock& body : planned.bodies) survey(body);
  }
}

void Wiring::rewrite(detail::FunctionRef<std::optional<Fusion>(const PlannedNode&)> match) {
  rewrite(plan_.main, match);
}

void Wiring::rewrite(PlannedBlock& block,
                     detail::FunctionRef<std::optional<Fusion>(const PlannedNode&)> match) {
  for (PlannedNode& planned : block.nodes) {
    for (PlannedBlock& body : planned.bodies) rewrite(body, match);
  }
  makers_ = {};
  for (PlannedNode& planned : block.nodes) {
    const std::vector<ValueId>& outputs = planned.node->outputs;
    if (planned.is_folded || outputs.size() != 1 || outputs[0] == omitted) continue;
    if (type(outputs[0]).kind != ValueKind::Tensor || type(outputs[0]).dtype != DType::F32)
      continue;
    makers_[outputs[0]] = &planned;
    if (std::optional<Fusion> fusion = match(planned)) replace(planned, std::move(*fusion));
  }
  std::erase_if(block.nodes, [](const PlannedNode& planned) { return planned.node == nullptr; });
}

void Wiring::replace(PlannedNode& last, Fusion fusion) {
  Node node;
  for (PlannedNode* part : fusion.parts) {
    node.name += part->node->name + "+";
    count_reads(*part->node, -1);
    makers_.erase(part->node->outputs[0]);
    part->node = nullptr;
  }
  count_reads(*last.node, -1);
  node.name += last.node->name;
  node.op_type = std::move(fusion.op_type);
  node.opset = last.node->opset;
  node.inputs = std::move(fusion.inputs);
  node.outputs = last.node->outputs;
  count_reads(node, 1);
  last.node = &plan_.fused.emplace_back(std::move(node));
  last.kernel = std::move(fusion.kernel);
  last.facts.packings = std::move(fusion.packings);
  last.facts.product = std::move(fusion.product);
  last.facts.activation = fusion.activation;
}

PlannedNode* Wiring::maker(ValueId value, std::size_t readers) const {
  const auto found = makers_.find(value);
  return found != makers_.end() && readers_[value] == readers ? found->second : nullptr;
}

PlannedNode* Wiring::maker(ValueId value, std::string_view op_type, std::size_t readers) const {
  PlannedNode* found = maker(value, readers);
  return found != nullptr && is_operator(*found, op_type) ? found : nullptr;
}

std::optional<double> Wiring::scalar(ValueId value, ValueId other) const {
  if (value == omitted || !is_constant_[value]) return std::nullopt;
  const std::optional<Tensor>& constant = type(value).constant;
  const std::optional<Sizes>& shape = type(other).shape;
  if (!constant || constant->numel() != 1 || constant->rank() > (shape ? std::ssize(*shape) : 0))
    return std::nullopt;
  return constant->item<double>();
}

std::optional<std::vector<std::int64_t>> Wiring::integers(ValueId value) const {
  if (value == omitted || !is_constant_[value] || !type(value).constant) return std::nullopt;
  return type(value).constant->to_vector<std::int64_t>();
}

ValueId Wiring::beside(const PlannedNode& node, double number) const {
  for (const std::size_t index : {0, 1}) {
    const ValueId other = input_of(node, 1 - index);
    const std::optional<double> found = scalar(input_of(node, index), other);
    if (found && std::abs(*found - number) <= std::abs(number) * 0x1p-23) return other;
  }
  return omitted;
}

void fuse_nodes(Plan& plan) {
  Wiring wiring(plan);
  // Epilogues come last, since they would take the sums that the others end or begin with.
  for (const auto match : {match_activation, match_layer_norm, match_attention, match_epilogue}) {
    wiring.rewrite([&](const PlannedNode& last) { return match(wiring, last); });
  }
}

}  // namespace tenon::onnx
