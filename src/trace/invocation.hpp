// One run of a program whose inputs and outputs are tensors of numbers.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/parallel/thread_pool.hpp"
#include "trace/donation.hpp"
#include "trace/memory.hpp"
#include "trace/profiler.hpp"

namespace tenon::onnx {

struct Invocation {
  const Program& program;
  detail::ThreadPool& threads;
  std::vector<Tensor> inputs;
  /// The inputs that the run may write to, in order.
  std::vector<Donation> donated = {};
  /// Whether an output that extends one of those keeps capacity to grow.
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

}  // namespace tenon::onnx
