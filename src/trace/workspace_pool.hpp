// The workspaces that a program keeps between runs.
#pragma once

#include <list>
#include <memory>

#include "core/memory/budget.hpp"
#include "core/parallel/fork.hpp"
#include "trace/workspace.hpp"

namespace tenon::onnx {

/// What it keeps of earlier runs gives way before a limit on memory refuses anything.
class WorkspacePool : public detail::IdleMemory,
                      public std::enable_shared_from_this<WorkspacePool> {
 public:
  /// Runs the call in an idle workspace, or in a new one. Many threads may call it at once.
  void run(Invocation& call);
  void release() override;

 private:
  /// One workspace, or none. Moving it between lists allocates nothing.
  using Held = std::list<Workspace>;

  Held take();
  /// Whether it has run. If not, what the workspace held for other shapes may have been in the way.
  static bool fits_in(Workspace& used, Invocation& call);

  detail::Mutex mutex_;
  std::list<Workspace> idle_;
  /// The budget of the latest run, which has been told of this pool.
  std::weak_ptr<detail::MemoryBudget> watcher_;
};

}  // namespace tenon::onnx
