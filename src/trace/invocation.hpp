// One run of a function.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/parallel/thread_pool.hpp"
#include "trace/donation.hpp"
#include "trace/profiler.hpp"
#include "trace/run_memory.hpp"

namespace tenon::tracing {

struct Invocation {
  const Function& function;
  detail::ThreadPool& threads;
  std::vector<Tensor> inputs;
  /// The inputs that the run may write to, in order.
  std::vector<Donation> donated = {};
  /// Whether an output that extends one of those reserves spare capacity.
  bool leaves_capacity = false;
  /// One for each output. The run makes them, unless the call is bound; then it drops those that
  /// are not set.
  std::vector<std::optional<Tensor>> outputs = {};
  bool is_bound = false;
  Profiler* profiler = nullptr;
  /// Set once a step may have changed a donated input, after which the call cannot begin again.
  bool has_written_inputs = false;

  std::size_t output_region(std::size_t output) const {
    return FirstInput + inputs.size() + output;
  }
};

}  // namespace tenon::tracing
