#include "trace/workspace_pool.hpp"

#include <algorithm>
#include <mutex>

namespace tenon::onnx {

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
    held.emplace_front(call.program).run(call);
  }
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.begin(), held);
}

void WorkspacePool::release() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

}  // namespace tenon::onnx
