#include "onnx/passes/use_def.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::onnx {
namespace {

constexpr std::size_t reads_of_an_output = std::size_t{1} << 24;

}  // namespace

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

bool is_reshape(const PlannedNode& planned) {
  return is_operator(planned, "Reshape") || is_operator(planned, "Flatten") ||
         is_operator(planned, "Squeeze") || is_operator(planned, "Unsqueeze");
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
      reads_(plan.types.size()),
      is_constant_(plan.is_initialized),
      is_shape_constant_(plan.is_initialized),
      producers_(plan.types.size()),
      consumers_(plan.types.size()) {
  survey(plan.main);
}

void UseDefIndex::count_reads(const Node& node, int change) {
  for (const ValueId input : node.inputs) {
    if (input != omitted) reads_[input] += change;
  }
}

void UseDefIndex::survey(const PlannedSubgraph& block) {
  for (const ValueId output : block.outputs) reads_[output] += reads_of_an_output;
  for (const PlannedNode& planned : block.nodes) {
    const Node& node = *planned.node;
    count_reads(node, 1);
    const bool keeps_shape_constant =
        planned.bodies.empty() && !planned.facts.is_random &&
        std::ranges::all_of(node.inputs, [&](ValueId input) { return is_shape_constant(input); });
    for (const ValueId output : node.outputs) {
      if (output == omitted) continue;
      is_constant_[output] = planned.is_folded;
      is_shape_constant_[output] =
          keeps_shape_constant || node.op_type == "Shape" || node.op_type == "Size";
    }
    for (const PlannedSubgraph& body : planned.bodies) survey(body);
  }
}

void UseDefIndex::rewrite(Order order, Match match) {
  rewrite(plan_.main, order, match);
}

void UseDefIndex::rewrite(PlannedSubgraph& block, Order order, Match match) {
  for (PlannedNode& planned : block.nodes) {
    for (PlannedSubgraph& body : planned.bodies) rewrite(body, order, match);
  }
  nodes_ = block.nodes;
  for (std::size_t position = 0; position < nodes_.size(); ++position) locate(position);
  for (std::size_t count = 0; count < nodes_.size(); ++count) {
    PlannedNode* planned = known_node(order == Order::Forward ? count : nodes_.size() - 1 - count);
    if (planned == nullptr) continue;
    std::optional<Fusion> fusion = match(*planned);
    if (!fusion) continue;
    fusion->parts = in_order(std::move(fusion->parts));
    if (is_closed(fusion->parts)) replace(std::move(*fusion));
  }
  close_gaps(block);
}

void UseDefIndex::locate(std::size_t position) {
  const Node& node = *nodes_[position].node;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    if (node.inputs[index] != omitted) consumers_[node.inputs[index]] = {position, index};
  }
  if (known_node(position) != nullptr) producers_[node.outputs[0]] = position;
}

PlannedNode* UseDefIndex::known_node(std::size_t position) const {
  if (position >= nodes_.size()) return nullptr;
  PlannedNode& planned = nodes_[position];
  if (planned.node == nullptr || planned.is_folded || planned.node->outputs.size() != 1)
    return nullptr;
  const ValueId output = output_of(planned);
  return output != omitted && type(output).kind == ValueKind::Tensor ? &planned : nullptr;
}

bool UseDefIndex::is_closed(const Parts& parts) const {
  std::vector<ValueId> inner_reads;
  for (const PlannedNode* part : parts)
    std::ranges::copy(part->node->inputs, std::back_inserter(inner_reads));
  std::ranges::sort(inner_reads);
  return std::all_of(parts.begin(), parts.end() - 1, [&](const PlannedNode* part) {
    const ValueId value = output_of(*part);
    return std::ranges::equal_range(inner_reads, value).size() == reads_[value];
  });
}

void UseDefIndex::replace(Fusion fusion) {
  PlannedNode& last = *fusion.parts.back();
  Node node;
  node.op_type = std::move(fusion.op_type);
  node.opset = last.node->opset;
  node.inputs = std::move(fusion.inputs);
  node.outputs = last.node->outputs;
  node.attributes = std::move(fusion.attributes);
  for (PlannedNode* part : fusion.parts) {
    node.name += graph_.name_of(*part->node) + (part == &last ? "" : "+");
    count_reads(*part->node, -1);
    part->node = nullptr;
  }
  count_reads(node, 1);
  const std::size_t position = &last - nodes_.data();
  if (fusion.folding) foldings_.emplace(position, folded_node(std::move(*fusion.folding), node));
  fusion.facts.outputs = {type(node.outputs[0])};
  last.node = &plan_.fused.emplace_back(std::move(node));
  last.kernel = std::move(fusion.kernel);
  last.facts = std::move(fusion.facts);
  locate(position);
}

PlannedNode UseDefIndex::folded_node(Fusion::Folding folding, const Node& consumer) {
  Node& node = plan_.fused.emplace_back();
  node.name = consumer.name;
  node.op_type = consumer.op_type;
  node.opset = consumer.opset;
  node.inputs = std::move(folding.inputs);
  node.outputs.push_back(folding.output);
  count_reads(node, 1);
  plan_.types[folding.output] = folding.type;
  is_constant_[folding.output] = true;
  is_shape_constant_[folding.output] = true;
  PlannedNode planned{
      .node = &node, .kernel = std::move(folding.kernel), .facts = {}, .bodies = {}};
  planned.facts.outputs = {std::move(folding.type)};
  planned.is_folded = true;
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

PlannedNode* UseDefIndex::producer(ValueId value) const {
  PlannedNode* found = value != omitted ? known_node(producers_[value]) : nullptr;
  return found != nullptr && output_of(*found) == value ? found : nullptr;
}

PlannedNode* UseDefIndex::producer(ValueId value, std::string_view op_type) const {
  PlannedNode* found = producer(value);
  return found != nullptr && is_operator(*found, op_type) ? found : nullptr;
}

PlannedNode* UseDefIndex::private_producer(ValueId value, std::string_view op_type) const {
  return value != omitted && reads_[value] == 1 ? producer(value, op_type) : nullptr;
}

PlannedNode* UseDefIndex::consumer(ValueId value) const {
  const Use& use = consumers_[value];
  PlannedNode* found = reads_[value] == 1 ? known_node(use.node) : nullptr;
  return found != nullptr && input_of(*found, use.input) == value ? found : nullptr;
}

std::optional<std::int64_t> UseDefIndex::rank(ValueId value) const {
  const std::optional<Sizes>& shape = type(value).shape;
  return shape ? std::optional(std::ssize(*shape)) : std::nullopt;
}

std::optional<Shape> UseDefIndex::fixed_shape(ValueId value) const {
  const std::optional<Sizes>& shape = type(value).shape;
  if (!shape || !std::ranges::all_of(*shape, &Size::is_number)) return std::nullopt;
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

ValueId UseDefIndex::beside(const PlannedNode& node, double number) const {
  for (const std::size_t index : {0, 1}) {
    const ValueId other = input_of(node, 1 - index);
    const std::optional<double> found = scalar(input_of(node, index), other);
    if (found && is_near(*found, number)) return other;
  }
  return omitted;
}

}  // namespace tenon::onnx
