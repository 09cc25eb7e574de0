#include "onnx/runtime/plan.hpp"

#include <algorithm>

#include "onnx/passes/fold.hpp"
#include "onnx/passes/infer.hpp"
#include "onnx/passes/prune.hpp"

namespace tenon::onnx {

Plan make_plan(const Graph& graph, const SessionOptions& options,
               const std::vector<ValueId>& overridden) {
  Plan plan = infer(graph, options.fallback, overridden);
  if (!plan.report.is_runnable()) return plan;
  if (options.optimize) {
    prune_dead_nodes(plan);
    mark_constant_nodes(plan);
  }
  return plan;
}

Report check(const Model& model, const SessionOptions& options) {
  return make_plan(graph_of(model), options).report;
}

std::size_t Report::count(Support support) const {
  return std::ranges::count(nodes, support, &NodeReport::support);
}

}  // namespace tenon::onnx
