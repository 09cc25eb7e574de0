// One run of a function.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "core/execution/dispatched_step.hpp"
#include "core/parallel/thread_pool.hpp"
#include "trace/donation.hpp"
#include "trace/function.hpp"
#include "trace/run_memory.hpp"

namespace tenon::tracing {

/// Times the nodes of one run.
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

struct Invocation {
  const Function& function;
  detail::ThreadPool& threads;
  std::vector<Tensor> inputs;
  /// The inputs that the run may write to, in order.
  std::vector<Donation> donated = {};
  /// Whether the function itself may write to any input. It sees to it that none overlap.
  bool may_write_inputs = false;
  /// Whether an output that extends one of those reserves spare capacity.
  bool leaves_capacity = false;
  /// One for each output. The run makes them, unless the call is bound; then it drops those that
  /// are not set.
  std::vector<std::optional<Tensor>> outputs = {};
  bool is_bound = false;
  /// Empty, or for each output, memory that the run takes in place of new memory if its layout is
  /// that of the result. It must overlap no input.
  std::vector<std::optional<Tensor>> spare_outputs = {};
  Profiler* profiler = nullptr;
  /// Set once a step may have changed a donated input, after which the call cannot begin again.
  bool has_written_inputs = false;

  std::size_t output_region(std::size_t output) const {
    return FirstInput + inputs.size() + output;
  }
};

}  // namespace tenon::tracing
