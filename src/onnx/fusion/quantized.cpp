#include "onnx/fusion/quantized.hpp"

#include <algorithm>
#include <cmath>

#include "onnx/fusion/group.hpp"
#include "onnx/fusion/quantized_values.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/narrowing.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/passes/merge.hpp"
#include "onnx/passes/prune.hpp"
#include "ops/quantize/byte_map.hpp"

namespace tenon::onnx {
namespace {

bool has_quantized_node(const PlannedSubgraph& block) {
  return std::ranges::any_of(block.nodes, [](const PlannedNode& planned) {
    const std::string_view type = planned.node->op_type;
    return type.ends_with("uantizeLinear") || type.ends_with("Integer") ||
           type.starts_with("QLinear") || std::ranges::any_of(planned.bodies, has_quantized_node);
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

Fusion planned_as(const UseDefIndex& uses, Node node, Parts parts) {
  NodePlan plan = replanning(uses, node);
  OpKernel kernel = plan_operator(node, plan);
  return {std::move(node.op_type), std::move(parts),        std::move(node.inputs),
          std::move(kernel),       std::move(plan.facts()), std::move(node.attributes)};
}

/// A QuantizeLinear that undoes a DequantizeLinear, with at most a node between that picks
/// elements.
std::optional<Fusion> match_round_trip(const UseDefIndex& uses, const DequantizedValues& values,
                                       PlannedNode& last) {
  const std::optional<Conversion> conversion = conversion_of(uses, &last, "QuantizeLinear");
  if (!conversion || !conversion->quantizer) return std::nullopt;
  const auto bytes_of = [&](ValueId value) {
    return same_bytes(values.source(value, last), *conversion->quantizer);
  };
  if (const ValueId bytes = bytes_of(conversion->input); bytes != omitted) {
    return planned_as(uses, {{}, "Identity", {}, 1, {bytes}, {0}, {}, {}, {}}, {&last});
  }
  PlannedNode* picker = uses.producer(conversion->input);
  const std::size_t count = picker != nullptr ? picked_inputs(*picker) : 0;
  if (count == 0) return std::nullopt;
  Node node = *picker->node;
  for (ValueId& input : std::span(node.inputs).first(count)) {
    input = bytes_of(input);
    if (input == omitted) return std::nullopt;
  }
  Fusion fusion = planned_as(uses, std::move(node), {picker, &last});
  return fusion.facts.copy ? std::nullopt : std::optional(std::move(fusion));
}

/// The kernel rounds after it has added the zero point, so an odd one sends ties the other way.
/// They are common where a factor has few bits.
bool moves_ties(const kernels::ByteArithmetic& arithmetic) {
  const auto has_few_bits = [](float factor) { return std::fmod(factor, 0x1p-16F) == 0; };
  return std::fmod(arithmetic.offset, 2.0F) != 0 &&
         std::ranges::any_of(arithmetic.factors, has_few_bits);
}

/// A sum or product of dequantized bytes, which is quantized to their dtype.
std::optional<Fusion> match_arithmetic(const UseDefIndex& uses, const DequantizedValues& values,
                                       PlannedNode& node) {
  const bool is_product = is_operator(node, "Mul");
  if (!is_product && !is_operator(node, "Add")) return std::nullopt;
  PlannedNode* last = uses.consumer(output_of(node));
  const std::optional<Conversion> result = conversion_of(uses, last, "QuantizeLinear");
  const Conversion* left = values.source(input_of(node, 0), node);
  const Conversion* right = values.source(input_of(node, 1), node);
  const auto suits = [&](const Conversion* one) {
    return one != nullptr && one->quantizer && one->dtype == result->dtype;
  };
  if (!result || !result->quantizer || !suits(left) || !suits(right)) return std::nullopt;
  const auto zero_point = [](const Conversion& one) {
    return static_cast<float>(one.quantizer->zero_point);
  };
  const float unit = result->quantizer->scale;
  const float second = right->quantizer->scale;
  const float first = left->quantizer->scale * (is_product ? second : 1);
  const kernels::ByteArithmetic arithmetic{.is_product = is_product,
                                           .zero_points = {zero_point(*left), zero_point(*right)},
                                           .factors = {first / unit, second / unit},
                                           .offset = zero_point(*result)};
  if (moves_ties(arithmetic)) return std::nullopt;
  const Parts parts{&node, last};
  return Fusion{joined_type(parts),
                parts,
                {left->input, right->input},
                single([arithmetic](const Inputs& inputs) {
                  return detail::combine_bytes(inputs[0], inputs[1], arithmetic);
                })};
}

/// Lets a conversion with one scale join a chain of elementwise nodes.
void give_formula(const UseDefIndex& uses, PlannedNode& node) {
  const bool quantizes = is_operator(node, "QuantizeLinear");
  const auto conversion =
      conversion_of(uses, &node, quantizes ? "QuantizeLinear" : "DequantizeLinear");
  if (!conversion || !conversion->quantizer) return;
  node.facts.formula = [quantizes,
                        own = *conversion->quantizer](std::span<const Expression> inputs) {
    if (quantizes) return quantized(inputs[0] / own.scale, Expression(own.zero_point), own.dtype);
    return (inputs[0].to(DType::F32) - own.zero_point) * own.scale;
  };
}

using Match = std::optional<Fusion> (*)(const UseDefIndex&, const DequantizedValues&, PlannedNode&);

void rewrite(const Graph& graph, Plan& plan, Match match) {
  UseDefIndex uses(graph, plan);
  const DequantizedValues values(uses, plan);
  uses.rewrite(UseDefIndex::Order::Forward,
               [&](PlannedNode& node) { return match(uses, values, node); });
}

std::optional<Fusion> match_product(const UseDefIndex& uses, const DequantizedValues& values,
                                    PlannedNode& node) {
  give_formula(uses, node);
  if (auto fusion = match_integer_product(uses, node)) return fusion;
  if (auto fusion = match_linear_sum(uses, node)) return fusion;
  return match_quantized_product(uses, values, node);
}

}  // namespace

void fuse_quantized_nodes(const Graph& graph, Plan& plan) {
  if (!has_quantized_node(plan.main)) return;
  rewrite(graph, plan, match_round_trip);
  // The nodes so far are still those of operators, so it can be told which are equal.
  merge_equal_values(plan);
  prune_dead_nodes(plan);
  rewrite(graph, plan, match_product);
  fuse_lookups(graph, plan);
  prune_dead_nodes(plan);
  rewrite(graph, plan, match_arithmetic);
  prune_dead_nodes(plan);
}

}  // namespace tenon::onnx
