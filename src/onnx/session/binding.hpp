// What is behind a `Binding`.
#pragma once

#include "trace/workspace.hpp"
#include "tenon/onnx/binding.hpp"

namespace tenon::onnx {

struct Binding::State {
  /// Owns the program and the threads of the call.
  Session session;
  std::shared_ptr<detail::MemoryBudget> budget;
  Fallback fallback;
  Invocation call;
  Workspace workspace{call.program};
  bool is_warm = false;
};

}  // namespace tenon::onnx
