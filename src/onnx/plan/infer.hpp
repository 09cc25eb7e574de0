#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Plans a node that has a `function`, and gives the report on its body.
using CallPlanner = detail::FunctionRef<const Report&(const Node&, NodePlan&)>;

struct InferOptions {
  const SessionOptions& session;
  /// As for `make_plan`.
  const std::vector<ValueId>& overridden;
  CallPlanner calls;
  /// If it presumes, sizes that share a name are equal too. Such types are fit only for a report.
  Presumption presumption = Presumption::Refrain;
};

/// Plans each node in turn, carrying types and shapes forward, chooses its backend, and writes the
/// report. It goes on past what is unsupported, so that every blocker is found at once.
Plan infer(const Graph& graph, const InferOptions& options);

/// Plans a node that a pass made. The plan keeps it.
PlannedNode planned_anew(Plan& plan, Node made);

/// Gives the node to the first backend of the options whose table has its rows and which does not
/// decline it, and notes the reasons of those before. That backend's fallback copy, or the lack of
/// one, replaces the node's own.
void assign_backend(PlannedNode& planned, std::span<const Type> types,
                    const SessionOptions& options, NodeReport& report);

/// With its elements, if it is small and can be read. Nothing for a foreign type.
std::optional<Type> type_of_constant(const proto::Constant& constant);

/// Gives the node's outputs their elements: by running it, if its inputs are small constants and
/// its outputs are small, or else from what its rules said.
void work_out_constants(PlannedNode& planned, std::span<const Type> types);

}  // namespace tenon::onnx
