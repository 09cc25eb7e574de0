#include "onnx/plan/plan.hpp"

#include <algorithm>

#include "core/memory/budget.hpp"
#include "core/tensor/context.hpp"
#include "onnx/fusion/fuse.hpp"
#include "onnx/passes/passes.hpp"
#include "onnx/plan/infer.hpp"
#include "onnx/session/shared_bodies.hpp"
#include "onnx/session/specialise.hpp"

namespace tenon::onnx {

namespace {

void list_steps(const Graph& graph, Plan& plan) {
  std::vector<StepReport>& steps = plan.report.steps;
  for_each_planned(plan.main, [&](const PlannedNode& planned) {
    if (planned.is_folded) return;
    const Node& node = *planned.node;
    if (!planned.backend) {
      steps.push_back({node.name, qualified_type(node)});
      for (auto [role, id] : planned.operands) {
        if (plan.widened.contains(id)) id = plan.widened.at(id);
        steps.back().operands.emplace_back(role, graph.name_of(id));
      }
      return;
    }
    const std::string backend(planned.backend->table().name());
    for (const ValueId id : node.inputs) steps.push_back({graph.name_of(id), "CopyTo", backend});
    steps.push_back({node.name, node.op_type, backend});
    for (const ValueId id : node.outputs) steps.push_back({graph.name_of(id), "CopyFrom", backend});
  });
}

Plan infer_with(const Graph& graph, SharedBodies& bodies, const InferOptions& options) {
  return infer(graph, options, [&](const Node& call, NodePlan& node) -> const Report& {
    return bodies.plan(graph, call, node);
  });
}

}  // namespace

Plan make_plan(const Graph& graph, const SessionOptions& options,
               const std::vector<ValueId>& overridden) {
  SharedBodies bodies(options);
  return make_plan(graph, bodies, overridden);
}

Plan make_plan(const Graph& graph, SharedBodies& bodies, const std::vector<ValueId>& overridden) {
  const SessionOptions& options = bodies.options();
  Plan plan = infer_with(graph, bodies, {options, overridden});
  if (!plan.report.is_runnable()) return plan;
  if (!options.backends.empty()) {
    prune_dead_nodes(plan);
    collapse_subgraphs(graph, plan);
  }
  if (options.optimize) {
    merge_equal_values(plan);
    prune_dead_nodes(plan);
    mark_constant_nodes(plan);
    if (widen_halves(graph, plan)) {
      merge_equal_values(plan);
      prune_dead_nodes(plan);
      mark_constant_nodes(plan);
    }
    fuse_nodes(graph, plan);
  }
  return plan;
}

void presume_sizes(const Graph& graph, Plan& plan, const std::vector<ValueId>& overridden) {
  if (!plan.has_doubts) return;
  const SessionOptions options{.optimize = false};
  SharedBodies bodies(options);
  Report likely = infer_with(graph, bodies, {options, overridden, Presumption::Presume}).report;
  Report& report = plan.report;
  report.outputs = std::move(likely.outputs);
  report.warnings = std::move(likely.warnings);
  for (std::size_t index = 0; index < std::min(report.nodes.size(), likely.nodes.size()); ++index) {
    report.nodes[index].outputs = std::move(likely.nodes[index].outputs);
    if (!report.nodes[index].bytes) report.nodes[index].bytes = likely.nodes[index].bytes;
  }
}

Report check(const Model& model, const SessionOptions& options) {
  return detail::within(nullptr, [&] {
    const Model fixed = specialised(model, options);
    // As in a session, what is worked out on small constants is not the caller's copy.
    detail::Context planning;
    const detail::Context::Scope scope(planning);
    Plan plan = make_plan(graph_of(fixed), options);
    presume_sizes(graph_of(fixed), plan);
    if (plan.report.is_runnable()) list_steps(graph_of(fixed), plan);
    return std::move(plan.report);
  });
}

std::size_t Report::count(Support support) const {
  return std::ranges::count(nodes, support, &NodeReport::support);
}

}  // namespace tenon::onnx
