#include "onnx/runtime/workspace.hpp"

#include <algorithm>

#include "onnx/runtime/recorder.hpp"

namespace tenon::onnx {
namespace {

constexpr std::size_t most_specialisations = 8;
/// A model that its data steers differently each time would waste part of a replay in every run.
constexpr int most_failures = 3;
/// Its data may settle, so a replay is tried again once in this many runs.
constexpr int runs_between_tries = 32;

}  // namespace

Workspace::Specialisation& Workspace::specialisation_for(std::span<const Tensor> inputs) {
  const auto found = std::ranges::find_if(specialisations_, [&](const Specialisation& candidate) {
    return std::ranges::equal(candidate.inputs, inputs, {}, {}, detail::layout_of);
  });
  if (found != specialisations_.end()) {
    specialisations_.splice(specialisations_.begin(), specialisations_, found);
    return *found;
  }
  std::vector<detail::Layout> layouts;
  for (const Tensor& input : inputs) layouts.push_back(detail::layout_of(input));
  if (specialisations_.size() == most_specialisations) specialisations_.pop_back();
  return specialisations_.emplace_front(Specialisation{.inputs = std::move(layouts)});
}

std::vector<Tensor> Workspace::run(const Program& program, std::span<const Tensor> inputs,
                                   detail::ThreadPool& threads, Observer before) {
  const RunMemory memory{inputs, pool_};
  Specialisation& known = specialisation_for(inputs);
  if (known.trace) {
    try {
      if (known.trace->replay(memory, threads, before)) {
        known.failures = 0;
        before(program.main.instructions.size());
        return known.trace->collect(memory, program.output_names);
      }
      ++known.failures;
      known.trace.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Running the kernels meets the same error again, and names its node and operation.
    }
  }
  Trace trace = record_run(program, memory, threads, before);
  std::vector<Tensor> outputs = trace.collect(memory, program.output_names);
  if (known.failures >= most_failures && ++known.failures >= runs_between_tries)
    known.failures = most_failures - 1;
  if (trace.is_complete && known.failures < most_failures) known.trace = std::move(trace);
  return outputs;
}

}  // namespace tenon::onnx
