// A program, and the memory in which it runs.
#pragma once

#include "onnx/graph/model_access.hpp"
#include "onnx/session/program.hpp"
#include "trace/workspace.hpp"

namespace tenon::onnx {

class Executor {
 public:
  /// Plans and materialises the model, in which runs give the values in `overridden`. Throws for a
  /// blocker. `expendable` is as for `materialise`.
  Executor(const Model& model, const SessionOptions& options,
           const std::vector<ValueId>& overridden, detail::ThreadPool& threads,
           ConstantSet expendable = {});

  const std::vector<ValueInfo>& inputs() const { return inputs_; }
  const std::vector<ValueInfo>& outputs() const { return outputs_; }

  /// Many threads may call it at once.
  std::vector<Value> run(const std::vector<NamedValue>& given, const RunOptions& options,
                         tracing::Profiler* profiler);
  /// The call of a binding. Throws for what `Session::bind` does not take.
  tracing::Invocation bound_call(const std::vector<NamedValue>& inputs,
                                 const std::vector<NamedValue>& outputs) const;

 private:
  std::vector<Value> run_on_heap(std::vector<Value> inputs, tracing::Profiler* profiler) const;

  detail::ThreadPool& threads_;
  Fallback fallback_;
  std::vector<ValueInfo> inputs_;
  std::vector<ValueInfo> outputs_;
  std::unique_ptr<const Program> program_;
  std::shared_ptr<tracing::WorkspacePool> workspaces_;
};

}  // namespace tenon::onnx
