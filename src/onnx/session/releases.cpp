// When a program lets go of each value.
#include <ranges>

#include "onnx/session/program.hpp"

namespace tenon::onnx {
namespace {

class Scheduler {
 public:
  explicit Scheduler(std::size_t count) : holders_(count) {}

  /// A routine releases the values that it defines, and the outer ones in `inherited`.
  void schedule(Routine& routine, const std::vector<ValueId>& inherited) {
    hold(routine, routine.inputs);
    hold(routine, inherited);
    for (const Instruction& instruction : routine.instructions) hold(routine, instruction.outputs);
    release(routine, routine.outputs, routine.released);
    for (Instruction& instruction : std::views::reverse(routine.instructions)) {
      for (const auto* ids : {&instruction.outputs, &instruction.inputs, &instruction.captures})
        release(routine, *ids, instruction.released);
      // A branch runs once at most, so it may release what nothing reads after its node.
      const bool runs_once = instruction.origin.op == "If";
      for (Routine& body : instruction.bodies)
        schedule(body, runs_once ? instruction.released : std::vector<ValueId>());
    }
    release(routine, routine.inputs, routine.released);
  }

 private:
  void hold(const Routine& routine, const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (id != omitted) holders_[id] = &routine;
    }
  }

  void release(const Routine& routine, const std::vector<ValueId>& ids,
               std::vector<ValueId>& list) {
    for (const ValueId id : ids) {
      if (id == omitted || holders_[id] != &routine) continue;
      holders_[id] = nullptr;
      list.push_back(id);
    }
  }

  /// For each value, the routine that is still to release it.
  std::vector<const Routine*> holders_;
};

}  // namespace

void schedule_releases(Routine& routine, std::size_t count) {
  Scheduler(count).schedule(routine, {});
}

}  // namespace tenon::onnx
