// Timing the nodes of one run.
#pragma once

#include <chrono>
#include <deque>

#include "onnx/session/program.hpp"

namespace tenon::onnx {

class Profiler {
 public:
  /// Says whose work follows. Null is for work of no node, such as handing over the outputs.
  void turn_to(const Instruction* instruction);
  /// Adds to the operations of the current node.
  void count(double operations) { turns_.back().operations += operations; }

  /// Of the turns that have ended.
  std::vector<NodeTime> times() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Turn {
    const Instruction* instruction;
    Clock::time_point start;
    double operations = 0;
  };

  std::deque<Turn> turns_{{nullptr, Clock::now()}};
};

}  // namespace tenon::onnx
