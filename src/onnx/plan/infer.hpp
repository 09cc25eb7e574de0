#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Plans a node that has a `function`, and gives the report on its body.
using CallPlanner = detail::FunctionRef<const Report&(const Node&, NodePlan&)>;

struct InferOptions {
  const SessionOptions& session;
  /// As for `make_plan`.
  const std::vector<ValueId>& overridden;
  /// If it presumes, sizes that share a name are equal too. Such types are fit only for a report.
  Presumption presumption = Presumption::Refrain;
};

/// Plans each node in turn, carrying types and shapes forward, chooses its backend, and writes the
/// report. It goes on past what is unsupported, so that every blocker is found at once.
Plan infer(const Graph& graph, const InferOptions& options, CallPlanner calls);

}  // namespace tenon::onnx
