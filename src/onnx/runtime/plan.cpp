#include "onnx/runtime/plan.hpp"

#include <algorithm>

#include "onnx/passes/fold.hpp"
#include "onnx/passes/fuse.hpp"
#include "onnx/passes/fuse_quantized.hpp"
#include "onnx/passes/infer.hpp"
#include "onnx/passes/merge.hpp"
#include "onnx/passes/prune.hpp"
#include "onnx/passes/weight_only.hpp"
#include "onnx/runtime/specialise.hpp"

namespace tenon::onnx {

namespace {

void list_steps(const PlannedBlock& block, std::vector<StepReport>& steps) {
  for (const PlannedNode& planned : block.nodes) {
    for (const PlannedBlock& body : planned.bodies) list_steps(body, steps);
    if (!planned.is_folded) steps.push_back({planned.node->name, qualified_type(*planned.node)});
  }
}

}  // namespace

Plan make_plan(const Graph& graph, const SessionOptions& options,
               const std::vector<ValueId>& overridden) {
  Plan plan = infer(graph, options.fallback, overridden);
  if (!plan.report.is_runnable()) return plan;
  if (options.optimize) {
    merge_equal_values(plan);
    prune_dead_nodes(plan);
    mark_constant_nodes(plan);
    fuse_quantized_nodes(graph, plan);
    keep_weights_quantized(graph, plan);
    fuse_nodes(graph, plan);
  }
  return plan;
}

Report check(const Model& model, const SessionOptions& options) {
  const Model fixed = specialised(model, options);
  Plan plan = make_plan(graph_of(fixed), options);
  if (plan.report.is_runnable()) list_steps(plan.main, plan.report.steps);
  return std::move(plan.report);
}

std::size_t Report::count(Support support) const {
  return std::ranges::count(nodes, support, &NodeReport::support);
}

}  // namespace tenon::onnx
