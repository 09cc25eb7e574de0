#include "onnx/passes/infer.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

using detail::fail;
using detail::malformed;

class Inference {
 public:
  Inference(const Graph& graph, Fallback fallback) : graph_(graph), fallback_(fallback) {
    for (const GraphValue& value : graph.values) dtypes_.push_back(value.declared.dtype);
    is_guess_.resize(dtypes_.size());
  }

  Plan run() {
    for (const ValueId input : graph_.inputs) {
      check_is_tensor("input", input);
      if (dtypes_[input] || !graph_.values[input].foreign_type.empty()) continue;
      malformed("input {} has no type", detail::quoted(graph_.name_of(input)));
    }
    for (const Node& node : graph_.nodes) visit(node);
    plan_.report.inputs = graph_.declarations(graph_.inputs);
    plan_.report.outputs = graph_.declarations(graph_.outputs);
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
      check_output(graph_.outputs[index], plan_.report.outputs[index]);
    }
    return std::move(plan_);
  }

 private:
  void check_is_tensor(std::string_view role, ValueId id) {
    const std::string& type = graph_.values[id].foreign_type;
    if (type.empty()) return;
    plan_.report.blockers.push_back(fmt::format("{} {} is {}, which is not supported", role,
                                                detail::quoted(graph_.name_of(id)), type));
  }

  void check_output(ValueId id, ValueInfo& output) {
    check_is_tensor("output", id);
    if (is_guess_[id]) return;
    if (output.dtype && output.dtype != dtypes_[id]) {
      malformed("output {} is declared as {}, but the graph gives {}", detail::quoted(output.name),
                *output.dtype, dtypes_[id].value_or(*output.dtype));
    }
    output.dtype = dtypes_[id];
  }

  void visit(const Node& node) {
    NodeReport report{.name = graph_.name_of(node), .op = qualified_type(node)};
    std::vector<std::optional<DType>> inputs;
    for (const ValueId input : node.inputs) {
      inputs.push_back(input == omitted ? std::nullopt : dtypes_[input]);
      if (input != omitted && is_guess_[input] && report.reason.empty()) {
        report.reason = fmt::format("assuming a dtype for {}, which follows an unsupported node",
                                    detail::quoted(graph_.name_of(input)));
      }
    }
    const bool rests_on_guess = !report.reason.empty();
    if (!inputs.empty()) report.dtype = inputs[0];
    try {
      plan_node(node, inputs, report);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Unsupported) {
        report.support = Support::Unsupported;
        report.reason =
            rests_on_guess ? fmt::format("{} ({})", error.what(), report.reason) : error.what();
      } else if (rests_on_guess) {
        // The guess is likelier to be wrong than the model, which has its blocker already.
        report.reason = "not checked, since it follows an unsupported node";
      } else {
        fail(error.code(), "{}: {}", graph_.describe(node), error.what());
      }
    }
    if (report.support == Support::Unsupported || rests_on_guess) guess_outputs(node, report);
    if (report.support == Support::Unsupported) {
      plan_.report.blockers.push_back(fmt::format("{}: {}", graph_.describe(node), report.reason));
    } else if (report.support == Support::FallbackCopy && fallback_ == Fallback::Forbid) {
      plan_.report.blockers.push_back(fmt::format("{}: {}, and fallback copies are forbidden",
                                                  graph_.describe(node), report.reason));
    }
    plan_.report.nodes.push_back(std::move(report));
  }

  void plan_node(const Node& node, std::span<const std::optional<DType>> inputs,
                 NodeReport& report) {
    const Operator& entry = find_operator(node);
    for (const ValueId input : node.inputs) {
      if (input == omitted || graph_.values[input].foreign_type.empty()) continue;
      fail(ErrorCode::Unsupported, "its input {} is {}, which is not supported",
           detail::quoted(graph_.name_of(input)), graph_.values[input].foreign_type);
    }
    NodePlan planner(node, inputs);
    Kernel kernel = entry.plan(planner);
    const NodeFacts& facts = planner.facts();
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == omitted) continue;
      if (index >= facts.output_dtypes.size()) {
        malformed("it has {} outputs, and gives {} at most", node.outputs.size(),
                  facts.output_dtypes.size());
      }
      dtypes_[node.outputs[index]] = facts.output_dtypes[index];
    }
    report.dtype = facts.row ? facts.row->dtype : report.dtype.value_or(facts.output_dtypes[0]);
    if (facts.row && facts.row->via) {
      report.support = Support::FallbackCopy;
      report.via = facts.row->via;
      report.reason = fmt::format("{} on {} takes a copy in {}", to_string(facts.row->op),
                                  facts.row->dtype, *facts.row->via);
    }
    plan_.nodes.push_back({.node = &node, .kernel = std::move(kernel), .facts = facts});
  }

  /// Where the model does not declare an output's dtype, that of the first input stands in.
  void guess_outputs(const Node& node, const NodeReport& report) {
    for (const ValueId output : node.outputs) {
      if (output == omitted) continue;
      const std::optional<DType> declared = graph_.values[output].declared.dtype;
      is_guess_[output] = !declared;
      dtypes_[output] =
          declared.value_or(dtypes_[output].value_or(report.dtype.value_or(DType::F32)));
    }
  }

  const Graph& graph_;
  Fallback fallback_;
  std::vector<std::optional<DType>> dtypes_;
  std::vector<bool> is_guess_;
  Plan plan_;
};

}  // namespace

Plan infer(const Graph& graph, Fallback fallback) {
  return Inference(graph, fallback).run();
}

}  // namespace tenon::onnx
