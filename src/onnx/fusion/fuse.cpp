#include "onnx/fusion/fuse.hpp"

#include "onnx/fusion/rules.hpp"
#include "onnx/passes/passes.hpp"

namespace tenon::onnx {
namespace {

bool has_quantized_node(const Plan& plan) {
  bool has_one = false;
  for_each_planned(plan.main, [&](const PlannedNode& planned) {
    const std::string_view type = planned.node->op_type;
    has_one |=
        type.ends_with("uantizeLinear") || type.ends_with("Integer") || type.starts_with("QLinear");
  });
  return has_one;
}

void apply_rules(std::span<const FusionRule> rules, UseDefIndex&& uses) {
  for (const FusionRule& rule : rules) apply_rule(rule, uses);
}

/// These rules look through conversions, and pruning drops those that are left without a consumer.
void fuse_quantized_nodes(const Graph& graph, Plan& plan) {
  static const std::array round_trips{round_trip_rule()};
  static const std::array products{integer_product_rule(), linear_sum_rule(),
                                   quantized_product_rule()};
  // Weights stay narrow in a product that did not get both its operands as bytes.
  static const std::array others{byte_arithmetic_rule(), weight_only_product_rule(),
                                 weight_only_gather_rule()};
  apply_rules(round_trips, {graph, plan});
  // The nodes so far are still those of operators, so it can be told which are equal.
  merge_equal_values(plan);
  prune_dead_nodes(plan);
  UseDefIndex uses(graph, plan);
  for (const FusionRule& rule : products) apply_rule(rule, uses);
  fuse_lookups(uses);
  prune_dead_nodes(plan);
  apply_rules(others, {graph, plan});
  prune_dead_nodes(plan);
}

}  // namespace

void fuse_nodes(const Graph& graph, Plan& plan) {
  // The more general come later, since they would take nodes that the others end or begin with.
  static const std::array rules{
      padding_rule(),   activation_rule(), layer_norm_rule(), group_norm_rule(), log_softmax_rule(),
      attention_rule(), affine_rule(),     batch_norm_rule(), epilogue_rule(),   chain_rule()};
  if (has_quantized_node(plan)) fuse_quantized_nodes(graph, plan);
  UseDefIndex uses(graph, plan);
  fuse_arctangents(uses);
  for (const FusionRule& rule : rules) apply_rule(rule, uses);
}

}  // namespace tenon::onnx
