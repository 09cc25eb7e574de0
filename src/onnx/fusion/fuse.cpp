#include "onnx/fusion/fuse.hpp"

#include "core/execution/table.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/needs.hpp"
#include "onnx/passes/passes.hpp"
#include "tenon/capabilities/backend.hpp"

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

/// For a rule whose kernel needs what its nodes may not. A build that lacks it goes without.
template <FusionRule (*make)(), Extras extras = Extras()>
void fuse(UseDefIndex& uses) {
  constexpr Selection needed = extras.selection();
  if constexpr (build_selection.includes(needed)) {
    static const FusionRule rule = make();
    if (detail::run_time_table.selection().includes(needed) && apply_rule(rule, uses))
      Needs::note(needed);
  }
}

/// These rules look through conversions, and pruning drops those that are left without a consumer.
void fuse_quantized_nodes(const Graph& graph, Plan& plan) {
  {
    UseDefIndex uses(graph, plan);
    fuse<round_trip_rule, also::quantization>(uses);
  }
  // The nodes so far are still those of operators, so it can be told which are equal.
  merge_equal_values(plan);
  prune_dead_nodes(plan);
  {
    UseDefIndex uses(graph, plan);
    fuse<integer_product_rule, also::quantization>(uses);
    fuse<linear_sum_rule, also::quantization>(uses);
    fuse<quantized_product_rule, also::quantization>(uses);
    if constexpr (build_selection.families.contains(OpFamily::Quantization)) fuse_lookups(uses);
  }
  prune_dead_nodes(plan);
  // Weights stay narrow in a product that did not get both its operands as bytes.
  UseDefIndex uses(graph, plan);
  fuse<byte_arithmetic_rule, also::quantization>(uses);
  fuse<weight_only_product_rule, also::quantization>(uses);
  fuse<weight_only_gather_rule, also::quantization>(uses);
  prune_dead_nodes(plan);
}

}  // namespace

void fuse_nodes(const Graph& graph, Plan& plan) {
  if (has_quantized_node(plan)) fuse_quantized_nodes(graph, plan);
  UseDefIndex uses(graph, plan);
  if constexpr (build_selection.families.contains(OpFamily::Math)) fuse_arctangents(uses);
  // The more general come later, since they would take nodes that the others end or begin with.
  fuse<padding_rule>(uses);
  fuse<activation_rule, also::math>(uses);
  fuse<layer_norm_rule, also::normalisation>(uses);
  fuse<group_norm_rule, also::normalisation>(uses);
  fuse<log_softmax_rule, also::normalisation>(uses);
  fuse<attention_rule, also::attention>(uses);
  fuse<affine_rule, also::products | also::math | also::f64>(uses);
  fuse<batch_norm_rule, also::normalisation>(uses);
  fuse<epilogue_rule, also::products>(uses);
  fuse<chain_rule>(uses);
}

}  // namespace tenon::onnx
