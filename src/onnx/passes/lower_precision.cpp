// The pass behind `SessionOptions::precision`. It changes no node or value, only how weights are
// packed and which kernel an attention has.
#include <ranges>
#include <unordered_set>

#include "core/execution/table.hpp"
#include "onnx/operators/framework/needs.hpp"
#include "onnx/passes/passes.hpp"
#include "onnx/passes/use_def.hpp"
#include "ops/nn/lowering.hpp"

namespace tenon::onnx {
namespace {

/// `omitted` unless the node is an attention.
ValueId attended_values(const PlannedNode& planned) {
  if (!planned.facts.bf16_kernel) return omitted;
  const auto named = std::ranges::find(planned.operands, "values", &NamedOperand::role);
  return named != planned.operands.end() ? named->value : input_of(planned, 2);
}

/// What attention averages, before and after any views. A mean over many tokens shrinks what tells
/// them apart, but not the rounding errors that they share, so these are the most sensitive.
std::unordered_set<ValueId> averaged_values(const Plan& plan) {
  std::vector<const PlannedNode*> nodes;
  for_each_planned(plan.main, [&](const PlannedNode& planned) { nodes.push_back(&planned); });
  std::unordered_set<ValueId> values;
  for (const PlannedNode* planned : std::views::reverse(nodes)) {
    values.insert(attended_values(*planned));
    const bool is_view = is_reshape(*planned) || is_operator(*planned, "Transpose");
    if (is_view && values.contains(output_of(*planned))) values.insert(input_of(*planned, 0));
  }
  values.erase(omitted);
  return values;
}

/// A sensitive product gets the next better precision. Nothing for f32.
std::optional<DType> dtype_for(Precision precision, bool is_sensitive) {
  if (precision == Precision::Int8) return is_sensitive ? DType::BF16 : DType::I8;
  return is_sensitive ? std::nullopt : std::optional(DType::BF16);
}

/// Says whether it changed any.
bool lower_packings(const UseDefIndex& uses, PlannedNode& planned, DType dtype) {
  bool has_changed = false;
  for (NodeFacts::Packing& packing : planned.facts.packings) {
    const ValueId weights = input_of(planned, packing.input);
    if (!packing.lower || !uses.is_constant(weights) || uses.written_dtype(weights) != DType::F32)
      continue;
    const std::optional<Shape> shape = uses.fixed_shape(weights);
    if (NodeFacts::Packing::Packer pack = shape ? packing.lower(*shape, dtype) : nullptr) {
      packing = {packing.input, std::move(pack)};
      has_changed = true;
    }
  }
  return has_changed;
}

bool lower_attention(PlannedNode& planned) {
  if (!planned.facts.bf16_kernel || !detail::is_faster_than_f32(DType::BF16)) return false;
  planned.kernel = planned.facts.bf16_kernel;
  return true;
}

}  // namespace

void lower_precision(const Graph& graph, Plan& plan, Precision precision) {
  if (precision == Precision::Exact) return;
  for (const bool is_sensitive : {false, true}) {
    if (const std::optional<DType> dtype = dtype_for(precision, is_sensitive))
      Needs::note(detail::supported_row("precision", Op::DotGeneral, *dtype));
  }
  const UseDefIndex uses(graph, plan);
  const std::unordered_set<ValueId> averaged = averaged_values(plan);
  for_each_planned(plan.main, [&](PlannedNode& planned) {
    const Node& node = *planned.node;
    if (planned.is_folded || planned.backend || node.outputs.empty()) return;
    const std::optional<DType> dtype = dtype_for(precision, averaged.contains(output_of(planned)));
    const auto list = [&](DType own) {
      plan.report.lowered.push_back({graph.name_of(node), qualified_type(node), own});
    };
    if (dtype && lower_packings(uses, planned, *dtype)) list(*dtype);
    if (lower_attention(planned)) list(DType::BF16);
  });
}

}  // namespace tenon::onnx
