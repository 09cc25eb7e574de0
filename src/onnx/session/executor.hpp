// A program, and the memory in which it runs.
#pragma once

#include <atomic>
#include <list>

#include "core/parallel/fork.hpp"
#include "onnx/session/destinations.hpp"
#include "onnx/session/program.hpp"
#include "tenon/onnx/session.hpp"
#include "trace/workspace.hpp"

namespace tenon::onnx {

/// Many threads may use it at once.
class Executor : public std::enable_shared_from_this<Executor> {
 public:
  /// Plans and materialises the model, in which runs give the values in `overridden`. Throws for a
  /// blocker. `expendable` is as for `materialise`.
  Executor(const Model& model, const SessionOptions& options,
           const std::vector<ValueId>& overridden, detail::ThreadPool& threads,
           ConstantSet expendable = {});
  /// For the outputs at these positions in `whole`, which must outlive it.
  Executor(const Executor& whole, std::span<const std::size_t> positions);

  const std::vector<ValueInfo>& inputs() const { return inputs_; }
  const std::vector<ValueInfo>& outputs() const { return outputs_; }

  /// The one that gives just these outputs, which is this one if there are none. Throws for a name
  /// that is unknown.
  std::shared_ptr<Executor> giving(const std::vector<std::string>& names);

  std::vector<Value> run(const std::vector<NamedValue>& given, const RunOptions& options,
                         tracing::Profiler* profiler);

  /// The call of a binding. Throws for what `Session::bind` does not take.
  tracing::Invocation bound_call(const std::vector<NamedValue>& inputs,
                                 const std::vector<NamedValue>& outputs) const;

 private:
  /// A program that is traced until it first retreats.
  struct Traced {
    std::unique_ptr<const Program> program;
    std::shared_ptr<tracing::WorkspacePool> workspaces = std::make_shared<tracing::WorkspacePool>();
    std::atomic<bool> has_retreated = false;
  };

  struct Request {
    std::vector<Value> inputs;
    std::vector<tracing::Donation> offered;
    bool leaves_room;
    Destinations destinations;
    tracing::Profiler* profiler;
  };

  bool gives(const std::vector<std::string>& names) const;
  /// Nothing if it retreats.
  std::optional<std::vector<Value>> try_to_run(Traced& traced, const Request& request);
  std::vector<Value> run_on_heap(std::vector<Value> inputs, tracing::Profiler* profiler) const;
  std::vector<Value> run_checked(std::vector<Value> inputs, tracing::Profiler* profiler) const;

  detail::ThreadPool& threads_;
  Fallback fallback_;
  bool checks_finite_;
  /// The names of the model's own outputs, if it `checks_finite_`.
  std::set<std::string> checked_outputs_;
  std::vector<ValueInfo> inputs_;
  std::vector<ValueInfo> outputs_;
  Traced whole_;
  /// Its program may be null.
  Traced unpadded_;
  detail::Mutex mutex_;
  /// Those for some of the outputs. The latest to be used comes first.
  std::list<std::shared_ptr<Executor>> parts_;
};

}  // namespace tenon::onnx
