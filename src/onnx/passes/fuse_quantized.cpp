#include "onnx/passes/fuse_quantized.hpp"

#include <algorithm>

#include "onnx/operators/narrowing.hpp"
#include "onnx/operators/operator.hpp"
#include "onnx/passes/merge.hpp"
#include "onnx/passes/prune.hpp"
#include "onnx/passes/quantized_values.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

bool has_node(const PlannedBlock& block, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(block.nodes, [&](const PlannedNode& planned) {
    return std::ranges::count(op_types, planned.node->op_type) != 0 ||
           std::ranges::any_of(planned.bodies,
                               [&](const PlannedBlock& body) { return has_node(body, op_types); });
  });
}

/// How many of its leading inputs the node picks all its results from. An increasing function of
/// the elements may then come before it or after it.
std::size_t picked_inputs(const PlannedNode& node) {
  constexpr auto pickers =
      std::to_array<std::string_view>({"DepthToSpace", "Expand", "Gather", "MaxPool", "Slice",
                                       "SpaceToDepth", "Tile", "Transpose"});
  if (is_operator(node, "Concat")) return node.node->inputs.size();
  const auto text = [&](std::string_view name) { return attribute_of<std::string>(node, name); };
  const bool picks =
      is_reshape(node) ||
      std::ranges::any_of(pickers,
                          [&](std::string_view name) { return is_operator(node, name); }) ||
      (is_operator(node, "Pad") && text("mode").value_or("constant") != "constant" &&
       input_of(node, 2) == omitted) ||
      (is_operator(node, "Resize") && text("mode").value_or("nearest") == "nearest" &&
       text("coordinate_transformation_mode") != "tf_crop_and_resize");
  return picks ? 1 : 0;
}

/// The bytes that quantizing the value gives, if they exist already; otherwise `omitted`.
ValueId same_bytes(const Conversion* source, const kernels::Quantizer& wanted) {
  const bool is_same = source != nullptr && source->quantizer && source->quantizer->is_like(wanted);
  return is_same ? source->input : omitted;
}

Fusion planned_as(const Wiring& wiring, Node node, Parts parts) {
  NodePlan plan = replanning(wiring, node);
  Kernel kernel = plan_operator(node, plan);
  return {std::move(node.op_type), std::move(parts),        std::move(node.inputs),
          std::move(kernel),       std::move(plan.facts()), std::move(node.attributes)};
}

/// A QuantizeLinear that undoes a DequantizeLinear, with at most a node between that picks
/// elements.
std::optional<Fusion> match_round_trip(const Wiring& wiring, const DequantizedValues& values,
                                       PlannedNode& last) {
  const std::optional<Conversion> conversion = conversion_of(wiring, &last, "QuantizeLinear");
  if (!conversion || !conversion->quantizer) return std::nullopt;
  const auto bytes_of = [&](ValueId value) {
    return same_bytes(values.source(value, last), *conversion->quantizer);
  };
  if (const ValueId bytes = bytes_of(conversion->input); bytes != omitted) {
    return planned_as(wiring, {{}, "Identity", {}, last.node->opset, {bytes}, {0}, {}, {}, {}},
                      {&last});
  }
  PlannedNode* picker = wiring.maker(conversion->input);
  const std::size_t count = picker != nullptr ? picked_inputs(*picker) : 0;
  if (count == 0) return std::nullopt;
  Node node = *picker->node;
  for (ValueId& input : std::span(node.inputs).first(count)) {
    input = bytes_of(input);
    if (input == omitted) return std::nullopt;
  }
  Fusion fusion = planned_as(wiring, std::move(node), {picker, &last});
  return fusion.facts.copy ? std::nullopt : std::optional(std::move(fusion));
}

/// Lets a conversion with one scale join a chain of elementwise nodes.
void give_formula(const Wiring& wiring, PlannedNode& node) {
  const bool quantizes = is_operator(node, "QuantizeLinear");
  const auto conversion =
      conversion_of(wiring, &node, quantizes ? "QuantizeLinear" : "DequantizeLinear");
  if (!conversion || !conversion->quantizer) return;
  node.facts.formula = [quantizes,
                        own = *conversion->quantizer](std::span<const Expression> inputs) {
    if (quantizes) return quantized(inputs[0] / own.scale, Expression(own.zero_point), own.dtype);
    return (inputs[0].to(DType::F32) - own.zero_point) * own.scale;
  };
}

using Match = std::optional<Fusion> (*)(const Wiring&, const DequantizedValues&, PlannedNode&);

void rewrite(const Graph& graph, Plan& plan, Match match) {
  Wiring wiring(graph, plan);
  const DequantizedValues values(wiring, plan);
  wiring.rewrite(Wiring::Order::Forward,
                 [&](PlannedNode& node) { return match(wiring, values, node); });
}

std::optional<Fusion> match_product(const Wiring& wiring, const DequantizedValues& values,
                                    PlannedNode& node) {
  give_formula(wiring, node);
  if (auto fusion = match_integer_product(wiring, node)) return fusion;
  return match_quantized_product(wiring, values, node);
}

}  // namespace

void fuse_quantized_nodes(const Graph& graph, Plan& plan) {
  if (!has_node(plan.main, {"QuantizeLinear", "DequantizeLinear", "MatMulInteger", "ConvInteger"}))
    return;
  rewrite(graph, plan, match_round_trip);
  // The nodes so far are still those of operators, so it can be told which are equal.
  merge_equal_values(plan);
  prune_dead_nodes(plan);
  rewrite(graph, plan, match_product);
  prune_dead_nodes(plan);
}

}  // namespace tenon::onnx
