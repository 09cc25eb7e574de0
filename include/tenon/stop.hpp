// Ending work early.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace tenon {

/// When to give up. It is consulted between nodes, iterations and the tasks of a kernel, and the
/// call then throws `ErrorCode::Cancelled`.
struct Stop {
  std::optional<std::chrono::steady_clock::time_point> deadline = {};
  /// Called often, and only on the thread that made the call:
  /// `[&] { return token.stop_requested(); }`
  std::function<bool()> is_requested = {};
};

/// While it lives, the stop holds for calls on this thread: loading, planning, runs, bindings and
/// tensor functions. Guards nest, and any can end the work. Once one has, it ends all further work.
class StopGuard {
 public:
  explicit StopGuard(Stop stop);
  ~StopGuard();
  StopGuard(const StopGuard&) = delete;
  StopGuard& operator=(const StopGuard&) = delete;

  /// Throws if this guard or an outer one ends the work.
  void check();

 private:
  Stop stop_;
  bool was_requested_ = false;
  StopGuard* outer_;
};

}  // namespace tenon
