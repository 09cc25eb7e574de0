// Which instructions of a program must run, and how long their values live.
#include <algorithm>
#include <ranges>

#include "onnx/session/program.hpp"

namespace tenon::onnx {
namespace {

class ReleaseScheduler {
 public:
  explicit ReleaseScheduler(std::size_t count) : holders_(count) {}

  /// A routine releases the values that it defines, and the outer ones in `inherited`.
  void schedule(Routine& routine, const std::vector<ValueId>& inherited) {
    routine.released.clear();
    hold(routine, routine.inputs);
    hold(routine, inherited);
    for (const Instruction& instruction : routine.instructions) hold(routine, instruction.outputs);
    release(routine, routine.outputs, routine.released);
    for (Instruction& instruction : std::views::reverse(routine.instructions)) {
      instruction.released.clear();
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
    for (const ValueId id : without_omitted(ids)) holders_[id] = &routine;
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

/// Those that the outputs depend on, in order.
std::vector<Instruction> needed_for(const Program& whole, const std::vector<ValueId>& outputs) {
  std::vector<bool> is_needed(whole.constants.size());
  const auto need = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : without_omitted(ids)) is_needed[id] = true;
  };
  need(outputs);
  std::vector<Instruction> needed;
  for (const Instruction& instruction : std::views::reverse(whole.main.instructions)) {
    if (std::ranges::none_of(without_omitted(instruction.outputs),
                             [&](ValueId id) { return is_needed[id]; }))
      continue;
    need(instruction.inputs);
    need(instruction.captures);
    needed.push_back(instruction);
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace

void schedule_releases(Program& program) {
  ReleaseScheduler(program.constants.size()).schedule(program.main, {});
}

std::unique_ptr<Program> sharing_weights(const Program& whole) {
  auto copy = std::make_unique<Program>(&whole.strings);
  copy->main = whole.main;
  copy->output_names = whole.output_names;
  copy->output_types = whole.output_types;
  for (const std::unique_ptr<Value>& constant : whole.constants)
    copy->constants.push_back(constant ? std::make_unique<Value>(*constant) : nullptr);
  copy->takes_tensors = whole.takes_tensors;
  copy->has_strings = whole.has_strings;
  return copy;
}

std::unique_ptr<const Program> with_outputs(const Program& whole,
                                            std::span<const std::size_t> positions) {
  std::unique_ptr<Program> part = sharing_weights(whole);
  part->main.outputs.clear();
  part->output_names.clear();
  part->output_types.clear();
  for (const std::size_t position : positions) {
    part->main.outputs.push_back(whole.main.outputs[position]);
    part->output_names.push_back(whole.output_names[position]);
    part->output_types.push_back(whole.output_types[position]);
  }
  part->main.instructions = needed_for(whole, part->main.outputs);
  schedule_releases(*part);
  return part;
}

}  // namespace tenon::onnx
