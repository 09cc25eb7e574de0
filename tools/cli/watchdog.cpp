#include "watchdog.hpp"

#include <fmt/format.h>

#include <csignal>

#include "terminal.hpp"

namespace tenon::cli {
namespace {

/// Ranks that are only busy meet the deadline themselves, and need this long to end in order.
constexpr std::chrono::seconds grace(1);

}  // namespace

Watchdog::Watchdog(std::optional<std::chrono::steady_clock::time_point> deadline, const char* stage)
    : stage_(stage) {
  if (!deadline) return;
  thread_ = std::thread([this, end = *deadline + grace, done = done_.get_future()] {
    if (done.wait_until(end) == std::future_status::ready) return;
    print_error(fmt::format("the deadline has passed while {}: a rank has stalled, so the job ends",
                            stage_.load()));
    // After a plain exit, MPICH's mpiexec ends the others only if this rank has greeted it and not
    // yet taken leave. After a signal it always does.
    std::raise(SIGKILL);
  });
}

Watchdog::~Watchdog() {
  done_.set_value();
  if (thread_.joinable()) thread_.join();
}

}  // namespace tenon::cli
