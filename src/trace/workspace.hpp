// What one run at a time uses of a session: its memory, and the traces that were made for it.
#pragma once

#include <list>

#include "trace/node_cache.hpp"
#include "trace/trace.hpp"

namespace tenon::onnx {

class Workspace {
 public:
  explicit Workspace(const Program& program)
      : memory_(program.main.inputs.size(), program.main.outputs.size()) {}

  /// Replays what it has for the layouts of the inputs, and records the rest. Returns whether there
  /// was no rest. A workspace that serves a bound call serves no other.
  bool run(Invocation& call);

 private:
  struct Specialisation {
    std::vector<detail::Layout> inputs;
    std::vector<Donation> donated;
    bool leaves_capacity;
    Trace trace = {};
  };

  Trace& trace_for(const Invocation& call);
  bool replay_or_record(Invocation& call);

  RunMemory memory_;
  NodePlanCache cache_;
  /// The latest to be used comes first.
  std::list<Specialisation> specialisations_;
};

}  // namespace tenon::onnx
