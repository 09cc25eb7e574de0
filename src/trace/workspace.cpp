#include "trace/workspace.hpp"

#include <algorithm>

#include "trace/recorder.hpp"

namespace tenon::onnx {
namespace {

constexpr std::size_t most_specialisations = 8;

}  // namespace

Trace& Workspace::trace_for(const Invocation& call) {
  const auto found = std::ranges::find_if(specialisations_, [&](const Specialisation& known) {
    return known.leaves_capacity == call.leaves_capacity && known.donated == call.donated &&
           std::ranges::equal(known.inputs, call.inputs, describes);
  });
  if (found != specialisations_.end()) {
    specialisations_.splice(specialisations_.begin(), specialisations_, found);
    return found->trace;
  }
  Specialisation added{
      .inputs = {}, .donated = call.donated, .leaves_capacity = call.leaves_capacity};
  for (const Tensor& input : call.inputs) added.inputs.push_back(detail::layout_of(input));
  if (specialisations_.size() == most_specialisations) specialisations_.pop_back();
  return specialisations_.emplace_front(std::move(added)).trace;
}

bool Workspace::replay_or_record(Invocation& call) {
  Trace& trace = trace_for(call);
  if (trace.replay(memory_, call)) return true;
  // A model whose shapes never change has no use for them.
  NodePlanCache* cache = specialisations_.size() > 1 ? &cache_ : nullptr;
  std::vector<Segment> path = record_run(call, memory_, trace.outcomes(), cache);
  if (!path.empty()) trace.add(std::move(path));
  return false;
}

bool Workspace::run(Invocation& call) {
  for (std::size_t input = 0; input < call.inputs.size(); ++input)
    memory_.set_base(FirstInput + input, detail::TensorAccess::data(call.inputs[input]));
  try {
    try {
      return replay_or_record(call);
    } catch (const SegmentFailure& failure) {
      if (!call.donated.empty() || failure.code == ErrorCode::Cancelled) throw;
    }
    // This meets the same error inside the kernels, which name the operation and the outer nodes.
    run_step_by_step(call, memory_);
    return false;
  } catch (const SegmentFailure& failure) {
    throw Error(failure.code, failure.what());
  }
}

}  // namespace tenon::onnx
