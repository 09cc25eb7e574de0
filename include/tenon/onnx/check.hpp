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
};

struct Report {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// Every node, in the order of running.
  std::vector<NodeReport> nodes;
  /// One message for each thing that makes a session refuse the model.
  std::vector<std::string> blockers;

  bool is_runnable() const { return blockers.empty(); }
  /// The number of nodes at that level.
  std::size_t count(Support support) const;
};

/// Plans the model as a session would, without reading its weights. What is unsupported goes in the
/// report; a model that is not valid throws.
Report check(const Model& model, const SessionOptions& options = {});

}  // namespace tenon::onnx
