#include "trace/workspace.hpp"

#include <algorithm>

#include <mutex>
#include "trace/recorder.hpp"

namespace tenon::tracing {
namespace {

constexpr std::size_t most_specialisations = 8;

}  // namespace

TraceTree& Workspace::trace_for(const Invocation& call) {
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
  TraceTree& trace = trace_for(call);
  if (trace.replay(memory_, call)) return true;
  // A function whose shapes never change has no use for the plan cache.
  PlanCache* cache = specialisations_.size() > 1 ? &cache_ : nullptr;
  std::vector<Segment> path = record_run(call, memory_, trace.guard_values(), cache);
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

WorkspacePool::Held WorkspacePool::take() {
  const std::shared_ptr<detail::MemoryBudget> budget = detail::MemoryBudget::current_or();
  Held held;
  std::unique_lock lock(mutex_);
  if (!idle_.empty()) held.splice(held.begin(), idle_, idle_.begin());
  const bool is_watched = std::exchange(watcher_, budget).lock() == budget;
  // A budget holds its own lock as it calls `release`.
  lock.unlock();
  if (!is_watched) budget->watch(weak_from_this());
  return held;
}

bool WorkspacePool::fits_in(Workspace& used, Invocation& call) {
  try {
    used.run(call);
    return true;
  } catch (const Error& error) {
    const bool lacks_memory =
        error.code() == ErrorCode::LimitExceeded || error.code() == ErrorCode::OutOfMemory;
    if (!lacks_memory || call.has_written_inputs) throw;
    std::ranges::fill(call.outputs, std::nullopt);
    return false;
  }
}

void WorkspacePool::run(Invocation& call) {
  // A run that fails takes its workspace with it.
  Held held = take();
  if (held.empty() || !fits_in(held.front(), call)) {
    held.clear();
    held.emplace_front(call).run(call);
  }
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.begin(), held);
}

void WorkspacePool::release() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

}  // namespace tenon::tracing
