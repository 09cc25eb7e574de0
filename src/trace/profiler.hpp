// Timing the nodes of one run.
#pragma once

#include <chrono>
#include <deque>

#include "core/execution/dispatched_step.hpp"
#include "trace/function.hpp"

namespace tenon::tracing {

class Profiler {
 public:
  /// Work on one node, which lasts until the next turn starts.
  struct Turn {
    /// Null for work of no node, such as handing over the outputs.
    const Origin* origin;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    double operations = 0;
    std::vector<KernelUse> kernels = {};
  };

  void turn_to(const Origin* origin) {
    if (turns_.back().origin != origin) turns_.push_back({origin});
  }
  /// Adds a step to the current turn.
  void count(const detail::DispatchedStep& step) {
    turns_.back().operations += step.step().operations();
    turns_.back().kernels.push_back(step.use());
  }

  /// The first starts with the run.
  const std::deque<Turn>& turns() const { return turns_; }

 private:
  std::deque<Turn> turns_{Turn{nullptr}};
};

}  // namespace tenon::tracing
