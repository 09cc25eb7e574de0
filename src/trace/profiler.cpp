#include "trace/profiler.hpp"

namespace tenon::onnx {

void Profiler::turn_to(const Instruction* instruction) {
  if (turns_.back().instruction != instruction) turns_.push_back({instruction, Clock::now()});
}

std::vector<NodeTime> Profiler::times() const {
  std::vector<NodeTime> times;
  for (std::size_t index = 0; index + 1 < turns_.size(); ++index) {
    const auto& [instruction, start, operations] = turns_[index];
    if (instruction == nullptr) continue;
    times.push_back({.name = instruction->name,
                     .op = instruction->op,
                     .start = start - turns_.front().start,
                     .duration = turns_[index + 1].start - start,
                     .operations = operations});
  }
  return times;
}

}  // namespace tenon::onnx
