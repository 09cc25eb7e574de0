#include "onnx/plan/plan.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/memory/budget.hpp"
#include "core/tensor/context.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/fusion/fuse.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/needs.hpp"
#include "onnx/passes/passes.hpp"
#include "onnx/plan/infer.hpp"
#include "onnx/plan/key.hpp"
#include "onnx/session/feed.hpp"
#include "onnx/session/finite_check.hpp"
#include "onnx/session/program.hpp"

namespace tenon::onnx {

namespace {

void simplify(Plan& plan) {
  merge_equal_values(plan);
  prune_dead_nodes(plan);
  mark_constant_nodes(plan);
}

/// Of the passes, it keeps those without which a healthy model would have values that are not
/// finite: in dead nodes, between f16 nodes, and in the quotient of a spelled-out `atan2`.
void prepare_finite_checks(const Graph& graph, Plan& plan, bool optimizes) {
  if (optimizes) {
    simplify(plan);
    if (widen_halves(graph, plan)) simplify(plan);
    UseDefIndex uses(graph, plan);
    fuse_arctangents(uses);
    prune_dead_nodes(plan);
  } else {
    mark_constant_nodes(plan);
  }
  add_finite_checks(graph, plan);
}

/// The names of its outputs that are whole values of the model, or stand for one in f32.
std::vector<std::string> whole_outputs(const Graph& graph, const Plan& plan, const Node& node) {
  std::vector<std::string> names;
  for (const ValueId id : without_omitted(node.outputs)) {
    if (!plan.sliced.contains(id) && plan.model_value(id) < graph.values.size())
      names.push_back(graph.name_of(plan.model_value(id)));
  }
  return names;
}

void list_steps(const Graph& graph, Plan& plan) {
  std::vector<StepReport>& steps = plan.report.steps;
  std::unordered_set<const PlannedNode*> outermost;
  for (const PlannedNode& planned : plan.main.nodes) outermost.insert(&planned);
  for_each_planned(plan.main, [&](const PlannedNode& planned) {
    if (planned.is_folded) return;
    const Node& node = *planned.node;
    std::vector<std::string> outputs;
    if (outermost.contains(&planned)) outputs = whole_outputs(graph, plan, node);
    if (!planned.backend) {
      steps.push_back({.name = node.name, .op = qualified_type(node), .outputs = outputs});
      for (const auto& [role, id] : planned.operands)
        steps.back().operands.emplace_back(role, graph.name_of(plan.model_value(id)));
      for (const auto& [name, content] : node.attributes) {
        if (!planned.operands.empty())
          steps.back().attributes.push_back({std::string(name), *content});
      }
      return;
    }
    const std::string backend(planned.backend->table().name());
    for (const ValueId id : node.inputs) steps.push_back({graph.name_of(id), "CopyTo", backend});
    steps.push_back(
        {.name = node.name, .op = node.op_type, .backend = backend, .outputs = outputs});
    for (const ValueId id : node.outputs) steps.push_back({graph.name_of(id), "CopyFrom", backend});
  });
}

/// The body's kernels run in the caller's context, so a session keeps their steps like any others.
OpKernel kernel_of(std::shared_ptr<const Program> program, std::vector<std::size_t> places) {
  return [program = std::move(program), places = std::move(places)](const Inputs& inputs,
                                                                    std::span<Value> outputs) {
    std::vector<Value> arguments;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs.has(index)) arguments.push_back(inputs.value(index));
    }
    Observer unobserved;
    std::vector<Value> results = program->run(std::move(arguments), inputs.strings(), unobserved);
    for (std::size_t index = 0; index < places.size(); ++index)
      outputs[places[index]] = std::move(results[index]);
  };
}

/// Plans a graph, and the functions that were not inlined in it. Calls that are alike share one
/// plan and one program.
class Planner {
 public:
  explicit Planner(const SessionOptions& options) : options_(options) {}

  Plan infer_types(const Graph& graph, const std::vector<ValueId>& overridden,
                   Presumption presumption) {
    const auto calls = [&](const Node& call, NodePlan& node) -> const Report& {
      return plan_call(graph, call, node);
    };
    return infer(graph, {options_, overridden, calls, presumption});
  }

  Plan make_plan(const Graph& graph, const std::vector<ValueId>& overridden) {
    Plan plan = infer_types(graph, overridden, Presumption::Refrain);
    if (!plan.report.is_runnable()) return plan;
    if (!options_.backends.empty()) {
      prune_dead_nodes(plan);
      collapse_subgraphs(graph, plan);
    }
    if (options_.check_finite) {
      prepare_finite_checks(graph, plan, options_.optimize);
      return plan;
    }
    if (!options_.optimize) return plan;
    simplify(plan);
    if (fold_reshapes(graph, plan)) simplify(plan);
    if (widen_halves(graph, plan)) simplify(plan);
    push_slices_back(graph, plan);
    assign_row_roles(plan);
    fuse_nodes(graph, plan);
    lower_precision(graph, plan, options_.precision);
    return plan;
  }

 private:
  struct SharedBody {
    Graph graph;
    /// It goes into the program, when the first call is prepared.
    Plan plan = {};
    std::shared_ptr<const Program> program = {};
  };

  /// Plans a node that has a `function`, as an operator would. Returns the report on its body.
  const Report& plan_call(const Graph& caller, const Node& call, NodePlan& node) {
    Key key;
    key.add_operation(call);
    std::vector<ValueInfo> inputs(call.inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (node.has_input(index)) inputs[index] = node.type(index).info();
      key.add(node.has_input(index) ? to_string(inputs[index]) : "");
    }
    if (!bodies_.contains(key.bytes)) {
      auto added = std::make_shared<SharedBody>(graph_of_call(caller, call, inputs));
      added->plan = make_plan(added->graph, {});
      bodies_.emplace(key.bytes, std::move(added));
    }
    const std::shared_ptr<SharedBody>& body = bodies_.at(key.bytes);

    std::vector<std::size_t> places;
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      node.gives(node.has_output(index) ? body->plan.types[body->plan.main.outputs[places.size()]]
                                        : Type());
      if (node.has_output(index)) places.push_back(index);
    }
    NodeFacts& facts = node.facts();
    facts.is_random = body->plan.is_random();
    facts.has_doubts = body->plan.has_doubts;
    facts.hides_strings = body->plan.has_strings();
    facts.prepare = [body, places, packs = packs_weights(options_)](StringPool& strings) {
      if (!body->program)
        body->program = materialise(body->graph, std::move(body->plan), {packs, &strings});
      return kernel_of(body->program, places);
    };
    return body->plan.report;
  }

  const SessionOptions& options_;
  /// By the function, its attributes and the types of its inputs.
  std::map<std::string, std::shared_ptr<SharedBody>> bodies_;
};

}  // namespace

Plan make_plan(const Graph& graph, const SessionOptions& options,
               const std::vector<ValueId>& overridden) {
  if (options.precision != Precision::Exact && !options.optimize)
    detail::reject("a precision of bf16 or int8 packs weights, so it needs optimization to be on");
  if (options.precision != Precision::Exact && options.check_finite)
    detail::reject(
        "the check for finite values runs the model's own nodes, so it takes no precision");
  return Planner(options).make_plan(graph, overridden);
}

Plan make_plain_plan(const Graph& graph) {
  Plan plan = make_plan(graph, {.optimize = false});
  if (!plan.report.is_runnable())
    detail::fail(ErrorCode::Unsupported, "{}", plan.report.blockers[0]);
  return plan;
}

void presume_sizes(const Graph& graph, Plan& plan, const std::vector<ValueId>& overridden) {
  if (!plan.has_doubts) return;
  const SessionOptions options{.optimize = false};
  Report likely = Planner(options).infer_types(graph, overridden, Presumption::Presume).report;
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

std::string meson_options(const Model& model, const SessionOptions& options) {
  const Needs needs;
  const Report report = check(model, options);
  if (!report.is_runnable()) detail::fail(ErrorCode::Unsupported, "{}", report.blockers[0]);
  return needs.meson_options();
}

std::size_t Report::count(Support support) const {
  return std::ranges::count(nodes, support, &NodeReport::support);
}

}  // namespace tenon::onnx
