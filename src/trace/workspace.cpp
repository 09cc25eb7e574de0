#include "trace/workspace.hpp"

#include "trace/recorder.hpp"

namespace tenon::tracing {
namespace {

// Data may steer a function another way in every run. A tree that is past both limits starts
// afresh.
constexpr std::size_t paths_always_kept = 8;
constexpr std::size_t greatest_footprint = std::size_t{8} << 20;

constexpr std::size_t specialisations_always_kept = 8;
constexpr std::size_t most_specialisations = 64;

/// Whether it has run. If not, what the workspace held for other shapes may have been in the way.
bool fits_in(Workspace& used, Invocation& call) {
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

}  // namespace

bool TraceTree::replay(RunMemory& memory, Invocation& call) {
  depth_ = 0;
  latest_ = 0;
  if (nodes_.empty()) return false;
  for (;;) {
    Node& node = nodes_[latest_];
    node.segment.run(memory, call);
    ++depth_;
    if (node.segment.guard_bytes == 0) return true;
    const auto next = std::ranges::find_if(node.children, [&](std::size_t child) {
      return nodes_[child].segment.guard_value == node.segment.guarded();
    });
    if (next == node.children.end()) return false;
    latest_ = *next;
  }
}

std::vector<std::string> TraceTree::guard_values() const {
  if (depth_ == 0) return {};
  std::vector<std::string> seen{std::string(nodes_[latest_].segment.guarded())};
  for (std::size_t node = latest_; node != 0; node = nodes_[node].parent)
    seen.push_back(nodes_[node].segment.guard_value);
  std::ranges::reverse(seen);
  return seen;
}

void TraceTree::add(std::vector<Segment> path) {
  if (paths_ >= paths_always_kept && footprint_ >= greatest_footprint) *this = {};
  ++paths_;
  for (; depth_ < path.size(); ++depth_) {
    footprint_ += path[depth_].footprint();
    nodes_.push_back({.segment = std::move(path[depth_]), .parent = latest_});
    if (depth_ != 0) nodes_[latest_].children.push_back(nodes_.size() - 1);
    latest_ = nodes_.size() - 1;
  }
}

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
  std::size_t footprint = 0;
  for (const Specialisation& known : specialisations_) footprint += known.trace.footprint();
  while (specialisations_.size() >=
         (footprint < greatest_footprint ? most_specialisations : specialisations_always_kept)) {
    footprint -= specialisations_.back().trace.footprint();
    specialisations_.pop_back();
  }
  return specialisations_.emplace_front(std::move(added)).trace;
}

bool Workspace::replay_or_record(Invocation& call) {
  TraceTree& trace = trace_for(call);
  if (trace.replay(memory_, call)) return true;
  // A function that always takes one path has no use for the plan cache.
  const bool takes_many = specialisations_.size() > 1 || !trace.is_empty();
  PlanCache* cache = takes_many && cache_.is_worth_asking() ? &cache_ : nullptr;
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
