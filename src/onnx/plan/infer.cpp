#include "onnx/plan/infer.hpp"

#include <unordered_set>

#include "core/memory/budget.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/graph/blame.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {
namespace {

using detail::fail;
using detail::malformed;

/// Where the model leaves something open that was inferred, the inference fills it in.
void refine(ValueInfo& declared, const ValueInfo& inferred) {
  if (declared.kind == ValueKind::Tensor && !declared.dtype) {
    declared.kind = inferred.kind;
    declared.dtype = inferred.dtype;
    declared.parts = inferred.parts;
  }
  if (!declared.shape) declared.shape = inferred.shape;
  if (!inferred.shape || declared.shape->size() != inferred.shape->size()) return;
  for (std::size_t axis = 0; axis < inferred.shape->size(); ++axis) {
    Dimension& dimension = (*declared.shape)[axis];
    if (!dimension.size && dimension.name.empty()) dimension = (*inferred.shape)[axis];
  }
}

/// Whether it is a branch that a known condition rules out.
bool is_never_run(const Node& owner, const Subgraph& block, std::span<const Type> types) {
  if (owner.op_type != "If") return false;
  return types[owner.inputs[0]].values == Sizes{block.name == "then_branch" ? 0 : 1};
}

class Inference {
 public:
  Inference(const Graph& graph, const InferOptions& options)
      : graph_(graph), options_(options), standing_(graph.values.size()) {}

  Plan run() {
    plan_.types.resize(graph_.values.size());
    for (const GraphValue& value : graph_.values)
      plan_.is_initialized.push_back(value.initializer != nullptr);
    std::vector<ValueId> inputs = graph_.main.inputs;
    for (const ValueId id : options_.overridden) {
      plan_.is_initialized[id] = false;
      inputs.push_back(id);
    }
    for (ValueId id = 0; id < graph_.values.size(); ++id) {
      if (plan_.is_initialized[id]) set_type(id, type_of_constant(*graph_.values[id].initializer));
    }
    for (const ValueId input : inputs) take_input(input);

    // There are seldom more nodes than values.
    plan_.report.nodes.reserve(graph_.values.size());
    plan_.main = plan_block(graph_.main);
    plan_.main.inputs = inputs;
    plan_.report.inputs = graph_.declarations(inputs);
    for (const ValueId output : graph_.main.outputs)
      plan_.report.outputs.push_back(checked_output(output));
    return std::move(plan_);
  }

 private:
  enum class Standing : std::uint8_t {
    Known,
    /// It follows an unsupported node.
    Guessed,
    Foreign,
  };

  /// The subgraph that a node planned last, and how long the report was before that.
  struct Attempt {
    const Subgraph* block = nullptr;
    std::size_t nodes = 0;
    std::size_t blockers = 0;
    std::size_t warnings = 0;
    std::size_t subgraphs = 0;
    std::size_t lowered = 0;
  };

  void set_type(ValueId id, std::optional<Type> type) {
    if (type && type->shape) detail::check_rank(type->shape->size());
    if (type) plan_.types[id] = std::move(*type);
    standing_[id] = type ? Standing::Known : Standing::Foreign;
  }

  void block_if_foreign(std::string_view role, ValueId id) {
    if (standing_[id] != Standing::Foreign) return;
    plan_.report.blockers.push_back(fmt::format("{} {} has a type that is not supported", role,
                                                detail::quoted(graph_.name_of(id))));
  }

  void take_input(ValueId id) {
    const ValueInfo& declared = graph_.values[id].declared;
    if (declared.kind == ValueKind::Tensor && !declared.dtype)
      malformed("input {} has no type", detail::quoted(declared.name));
    const bool presumes = options_.presumption == Presumption::Presume;
    set_type(id, Type::of(presumes ? declared : told_apart(declared)));
    block_if_foreign("input", id);
  }

  /// Runs do not compare sizes that share a name, so each after the first gets a name of its own.
  ValueInfo told_apart(ValueInfo value) {
    // The items of a sequence need not even agree with each other.
    for (ValueInfo& part : value.parts) part = nameless(std::move(part));
    if (!value.shape) return value;
    for (Dimension& dimension : *value.shape) {
      if (dimension.size || dimension.name.empty()) continue;
      const std::string name = dimension.name;
      while (!size_names_.insert(dimension.name).second) {
        dimension.name = fmt::format("{}#{}", name, ++renamings_);
        plan_.has_doubts = true;
      }
    }
    return value;
  }

  ValueInfo nameless(ValueInfo value) {
    for (ValueInfo& part : value.parts) part = nameless(std::move(part));
    if (!value.shape) return value;
    for (Dimension& dimension : *value.shape)
      plan_.has_doubts |= !std::exchange(dimension.name, {}).empty();
    return value;
  }

  ValueInfo checked_output(ValueId id) {
    ValueInfo output = graph_.values[id].declared;
    block_if_foreign("output", id);
    if (standing_[id] != Standing::Known) return output;
    const Type& inferred = plan_.types[id];
    const std::optional<Type> declared = Type::of(output);
    if (declared && !are_alike(*declared, inferred)) {
      malformed("output {} is declared as {}, but the graph gives {}", detail::quoted(output.name),
                to_string(output), to_string(inferred.info()));
    }
    if (!declared && output.kind != ValueKind::Tensor) output = {.name = output.name};
    refine(output, inferred.info());
    return output;
  }

  PlannedSubgraph plan_block(const Subgraph& block) {
    PlannedSubgraph planned{block.inputs, block.outputs, {}};
    planned.nodes.reserve(block.nodes.size());
    planned_blocks_.insert(&block);
    for (const Node& node : block.nodes) visit(node, planned);
    return planned;
  }

  /// A loop plans its body again until the types settle, and only the last plan counts.
  void begin_attempt(const Subgraph& block, Attempt& last, PlannedNode& owner) {
    Report& report = plan_.report;
    if (last.block == &block) {
      owner.bodies.pop_back();
      report.nodes.resize(last.nodes);
      report.blockers.resize(last.blockers);
      report.warnings.resize(last.warnings);
      report.subgraphs.resize(last.subgraphs);
      report.lowered.resize(last.lowered);
    }
    last = {&block,
            report.nodes.size(),
            report.blockers.size(),
            report.warnings.size(),
            report.subgraphs.size(),
            report.lowered.size()};
  }

  /// Finds the blockers in the subgraphs that a node failed before planning.
  void survey_bodies(const Node& node) {
    for (const Subgraph& body : node.bodies) {
      if (planned_blocks_.contains(&body)) continue;
      for (const ValueId input : body.inputs) guess_type(input, Type());
      plan_block(body);
    }
  }

  Body plan_body(const Subgraph& block, std::vector<Type> arguments, PlannedNode& owner,
                 NodeReport& report) {
    if (arguments.size() != block.inputs.size()) {
      malformed("its subgraph {} must take {} inputs, not {}", detail::escaped(block.name),
                arguments.size(), block.inputs.size());
    }
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      set_type(block.inputs[index], std::move(arguments[index]));
      if (!report.reason.empty()) standing_[block.inputs[index]] = Standing::Guessed;
    }
    const std::size_t warnings = plan_.report.warnings.size();
    owner.bodies.push_back(plan_block(block));
    if (is_never_run(*owner.node, block, plan_.types)) plan_.report.warnings.resize(warnings);
    Body body{owner.bodies.size() - 1, {}};
    for (const ValueId output : block.outputs) {
      note_guess(output, report);
      if (standing_[output] == Standing::Foreign) {
        fail(ErrorCode::Unsupported,
             "the output {} of its subgraph has a type that is not supported",
             detail::quoted(graph_.name_of(output)));
      }
      body.outputs.push_back(plan_.types[output]);
    }
    return body;
  }

  void note_guess(ValueId id, NodeReport& report) const {
    if (id == omitted || standing_[id] != Standing::Guessed || !report.reason.empty()) return;
    report.reason = fmt::format("assuming a dtype for {}, which follows an unsupported node",
                                detail::quoted(graph_.name_of(id)));
  }

  void visit(const Node& node, PlannedSubgraph& block) {
    detail::check_stop();
    NodeReport report{.name = graph_.name_of(node), .op = qualified_type(node)};
    for (const ValueId input : node.inputs) note_guess(input, report);
    const bool has_input = !node.inputs.empty() && node.inputs[0] != omitted;
    const Type unknown;
    const Type& first = has_input ? plan_.types[node.inputs[0]] : unknown;
    if (has_input && !first.element().is_string) report.dtype = first.element().dtype;
    for (const Subgraph& body : node.bodies) planned_blocks_.erase(&body);
    try {
      block.nodes.push_back(within_memory([&] { return plan_node(node, report); }));
      if (!report.reason.empty()) guess_outputs(node, std::nullopt);
      if (node.function != nullptr) return;
      if (report.reason.empty())
        assign_backend(block.nodes.back(), plan_.types, options_.session, report);
      report_facts(block.nodes.back(), report);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Unsupported) {
        report.support = Support::Unsupported;
        report.reason = report.reason.empty() ? error.what()
                                              : fmt::format("{} ({})", error.what(), report.reason);
        plan_.report.blockers.push_back(
            fmt::format("{}: {}", graph_.describe(node), report.reason));
      } else if (report.reason.empty()) {
        fail(error.code(), "{}: {}", graph_.describe(node), error.what());
      } else {
        // The guess is likelier to be wrong than the model, which has its blocker already.
        report.reason = "not checked, since it follows an unsupported node";
      }
      survey_bodies(node);
      guess_outputs(node, first.loosened());
    }
    plan_.report.nodes.push_back(std::move(report));
  }

  PlannedNode plan_node(const Node& node, NodeReport& report) {
    for (const ValueId input : without_omitted(node.inputs)) {
      if (standing_[input] != Standing::Foreign) continue;
      fail(ErrorCode::Unsupported, "its input {} has a type that is not supported",
           detail::quoted(graph_.name_of(input)));
    }
    PlannedNode planned{.node = &node};
    Attempt last;
    const auto bodies = [&](const Subgraph& block, std::vector<Type> arguments) {
      begin_attempt(block, last, planned);
      return plan_body(block, std::move(arguments), planned, report);
    };
    NodePlan planner(node, plan_.types, bodies, options_.presumption);
    if (node.function != nullptr) {
      report_call(node, options_.calls(node, planner), report);
    } else {
      check_attributes(node);
      planned.kernel = plan_operator(node, planner);
    }
    planned.facts = std::move(planner.facts());
    plan_.has_doubts |= planned.facts.has_doubts;
    work_out_constants(planned, plan_.types);
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != omitted)
        set_type(node.outputs[index], planned.facts.outputs[index]);
    }
    return planned;
  }

  /// The nodes of the body stand in the report in place of the call.
  void report_call(const Node& call, const Report& body, NodeReport& report) {
    Report& whole = plan_.report;
    const std::string prefix = prefix_for(call.name);
    for (NodeReport node : body.nodes) {
      node.name.insert(0, prefix);
      whole.nodes.push_back(std::move(node));
    }
    for (SubgraphReport subgraph : body.subgraphs) {
      for (std::string& name : subgraph.nodes) name.insert(0, prefix);
      whole.subgraphs.push_back(std::move(subgraph));
    }
    for (const auto& [name, op, dtype] : body.lowered)
      whole.lowered.push_back({prefix + name, op, dtype});
    for (const std::string& blocker : body.blockers)
      whole.blockers.push_back(fmt::format("{}: {}", graph_.describe(call), blocker));
    for (const std::string& warning : body.warnings)
      whole.warnings.push_back(fmt::format("{}: {}", graph_.describe(call), warning));
    if (body.count(Support::Unsupported) != 0) report.reason = "its body is not supported";
  }

  void report_facts(const PlannedNode& planned, NodeReport& report) {
    const Node& node = *planned.node;
    const NodeFacts& facts = planned.facts;
    for (const ValueId output : without_omitted(node.outputs)) {
      report.outputs.push_back(plan_.types[output].info());
      report.outputs.back().name = graph_.name_of(output);
    }
    if (facts.dtype) report.dtype = facts.dtype;
    if (!report.dtype && !report.outputs.empty()) report.dtype = report.outputs[0].dtype;
    if (!facts.conflict.empty() && report.reason.empty()) {
      plan_.report.warnings.push_back(fmt::format("{}: {}", graph_.describe(node), facts.conflict));
    }
    if (!facts.copy) return;
    report.support = Support::FallbackCopy;
    report.via = facts.copy->via;
    report.reason = facts.copy->reason;
    report.bytes = copied_bytes(node, *facts.copy);
    if (options_.session.fallback == Fallback::Allow) return;
    plan_.report.blockers.push_back(fmt::format("{}: {}, and fallback copies are forbidden",
                                                graph_.describe(node), report.reason));
  }

  std::optional<std::int64_t> copied_bytes(const Node& node, const NodeFacts::Copy& copy) const {
    Size total = 0;
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        if (id == omitted || plan_.types[id].element() != copy.dtype) continue;
        const std::optional<Sizes>& shape = plan_.types[id].shape;
        total = total + (shape ? product(*shape) : Size());
      }
    }
    total = total * static_cast<std::int64_t>(itemsize(copy.via));
    return total.dimension().size;
  }

  /// Where the model does not declare an output's type, `guess` stands in, or what was inferred.
  void guess_outputs(const Node& node, const std::optional<Type>& guess) {
    for (const ValueId output : without_omitted(node.outputs))
      guess_type(output, guess.value_or(plan_.types[output].loosened()));
  }

  void guess_type(ValueId id, const Type& guess) {
    const std::optional<Type> declared = Type::of(graph_.values[id].declared);
    set_type(id, declared.value_or(guess));
    if (!declared) standing_[id] = Standing::Guessed;
  }

  const Graph& graph_;
  const InferOptions& options_;
  std::unordered_set<std::string> size_names_;
  std::size_t renamings_ = 0;
  std::vector<Standing> standing_;
  std::unordered_set<const Subgraph*> planned_blocks_;
  Plan plan_;
};

}  // namespace

Plan infer(const Graph& graph, const InferOptions& options) {
  return Inference(graph, options).run();
}

PlannedNode planned_anew(Plan& plan, Node made) {
  const Node& node = plan.fused.emplace_back(std::move(made));
  NodePlan planner(node, plan.types);
  OpKernel kernel = plan_operator(node, planner);
  return {&node, std::move(kernel), std::move(planner.facts())};
}

}  // namespace tenon::onnx
