// What one run at a time needs of a function: memory, and the traces that were recorded for it.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "core/memory/budget.hpp"
#include "core/parallel/fork.hpp"
#include "trace/plan_cache.hpp"
#include "trace/segment.hpp"

namespace tenon::tracing {

/// The steps that runs with the same input layouts prepared, kept so that later ones need only run
/// them. They form a tree, which branches at each guard on what it sees.
class TraceTree {
 public:
  /// Runs segments as far as it has any for what the guards see. Returns whether that was the end.
  bool replay(RunMemory& memory, Invocation& call);
  /// After a replay that stopped: what each guard saw, from the first on.
  std::vector<std::string> guard_values() const;
  /// After a replay that stopped: learns all the segments of that run, in order.
  void add(std::vector<Segment> path);
  bool is_empty() const { return nodes_.empty(); }
  /// Roughly what keeping it costs.
  std::size_t footprint() const { return footprint_; }

 private:
  struct Node {
    Segment segment;
    std::size_t parent = 0;
    std::vector<std::size_t> children = {};
  };

  /// The root is first.
  std::vector<Node> nodes_;
  /// The nodes that the latest replay ran, and the last of them.
  std::size_t depth_ = 0;
  std::size_t latest_ = 0;
  std::size_t paths_ = 0;
  std::size_t footprint_ = 0;
};

class Workspace {
 public:
  /// For calls of the same function as this one.
  explicit Workspace(const Invocation& call) : memory_(call.inputs.size(), call.outputs.size()) {}

  /// Replays what it has for the layouts of the inputs, and records the rest. Returns whether there
  /// was no rest. A workspace that serves a bound call serves no other.
  bool run(Invocation& call);

 private:
  struct Specialisation {
    std::vector<detail::Layout> inputs;
    std::vector<Donation> donated;
    bool leaves_capacity;
    TraceTree trace = {};
  };

  TraceTree& trace_for(const Invocation& call);
  bool replay_or_record(Invocation& call);

  RunMemory memory_;
  PlanCache cache_;
  /// The latest to be used comes first.
  std::list<Specialisation> specialisations_;
};

/// The workspaces of a function between its runs. They give way before a limit on memory refuses
/// anything.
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

  detail::Mutex mutex_;
  std::list<Workspace> idle_;
  /// The budget of the latest run, which has been told of this pool.
  std::weak_ptr<detail::MemoryBudget> watcher_;
};

}  // namespace tenon::tracing
