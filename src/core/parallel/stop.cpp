#include "core/parallel/stop.hpp"

#include <utility>

#include "core/fail.hpp"
#include "tenon/stop.hpp"

namespace tenon {

constinit thread_local StopGuard* detail::current_stop = nullptr;

void detail::consult_stop() {
  current_stop->check();
}

StopGuard::StopGuard(Stop stop) : stop_(std::move(stop)), outer_(detail::current_stop) {
  if (stop_.deadline || stop_.is_requested) detail::current_stop = this;
}

StopGuard::~StopGuard() {
  detail::current_stop = outer_;
}

void StopGuard::check() {
  if (stop_.deadline && std::chrono::steady_clock::now() >= *stop_.deadline)
    detail::fail(ErrorCode::Cancelled, "the deadline has passed");
  if (!was_requested_ && stop_.is_requested) {
    // It may call tenon itself.
    const detail::Unstoppable scope;
    was_requested_ = stop_.is_requested();
  }
  if (was_requested_) detail::fail(ErrorCode::Cancelled, "the work was cancelled");
  if (outer_ != nullptr) outer_->check();
}

}  // namespace tenon
