// Learning beforehand what a session would do with a model.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tenon/capabilities/row.hpp"
#include "tenon/onnx/model.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::onnx {

struct NodeReport {
  /// The node's own name, or else that of its first output.
  std::string name;
  /// With its domain, unless that is the default one: "Conv", "com.example.Blur".
  std::string op;
  /// The dtype that it computes on, if that is known.
  std::optional<DType> dtype = {};
  Support support = Support::Native;
  /// The dtype of its fallback copy.
  std::optional<DType> via = {};
  /// Why it is not native, or what had to be assumed.
  std::string reason = {};
  /// The size in `via` of the operands that are copied, if their shapes are known.
  std::optional<std::int64_t> bytes = {};
  /// What is inferred of each output that is not omitted.
  std::vector<ValueInfo> outputs = {};
  /// Who runs it.
  std::string backend = "cpu";
  /// For each backend that was preferred, its name and why it does not run the node.
  std::vector<std::string> declined = {};
};

/// A node that is left to run after the passes.
struct StepReport {
  /// For several nodes that were fused, their names with "+" between.
  std::string name;
  /// What it does: "Gelu", "Conv+Add+Relu".
  std::string op;
  std::string backend = "cpu";
  /// Of a fused step: the role of each operand, such as "query" or "mask", and the value's name.
  std::vector<std::pair<std::string, std::string>> operands = {};
  /// Of a fused step: its parameters, such as "epsilon".
  std::vector<proto::Attribute> attributes = {};
  /// The values of the main graph that it gives whole. To ask for them undoes no fusion.
  std::vector<std::string> outputs = {};
};

/// A step whose products round their f32 operands, as `SessionOptions::precision` allows.
struct LoweredStep {
  /// As in `StepReport`.
  std::string name;
  std::string op;
  /// bf16 or i8.
  DType dtype;
};

/// Neighbouring nodes that another backend than "cpu" runs as one.
struct SubgraphReport {
  std::string backend;
  std::vector<std::string> nodes;
  /// The values that cross its border in each run.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

struct Report {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// Every node, in the order of running. Calls of functions give way to their bodies, and the
  /// nodes of a subgraph come before the node that holds it.
  std::vector<NodeReport> nodes;
  /// One message for each thing that makes a session refuse the model.
  std::vector<std::string> blockers;
  /// One message for each node whose shapes do not fit, so that a run fails if it gets there.
  std::vector<std::string> warnings;
  /// Empty unless the model runs.
  std::vector<StepReport> steps;
  std::vector<SubgraphReport> subgraphs = {};
  std::vector<LoweredStep> lowered = {};

  bool is_runnable() const { return blockers.empty(); }
  /// The number of nodes at that level.
  std::size_t count(Support support) const;
};

/// Plans the model as a session would, without reading large weights. What is unsupported goes in
/// the report; a model that is not valid throws.
Report check(const Model& model, const SessionOptions& options = {});

/// The options for a build of tenon with just what such a session needs, for inputs of any shapes:
/// "-Dtenon:dtypes=bool,i64,f32 ...". Throws for a model that does not run.
std::string meson_options(const Model& model, const SessionOptions& options = {});

}  // namespace tenon::onnx
