// The functions that are not inlined. Calls that are alike share one plan and one program.
#pragma once

#include <map>

#include "onnx/session/program.hpp"

namespace tenon::onnx {

class SharedBodies {
 public:
  explicit SharedBodies(const SessionOptions& options) : options_(options) {}

  const SessionOptions& options() const { return options_; }

  /// Plans a node that has a `function`, as an operator would. Returns the report on its body.
  const Report& plan(const Graph& caller, const Node& call, NodePlan& node);

 private:
  struct Body;

  const SessionOptions& options_;
  /// By the function, its attributes and the types of its inputs.
  std::map<std::string, std::shared_ptr<Body>> bodies_;
};

}  // namespace tenon::onnx
