// Holds a rank to --timeout while it waits for another, which no `Stop` can interrupt.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <thread>

namespace tenon::cli {

/// If it still lives shortly after the deadline, it prints an error and kills the process, and
/// mpiexec then ends the other ranks. MPI has no way to give up on a collective call.
class Watchdog {
 public:
  /// `stage` completes "the deadline has passed while".
  Watchdog(std::optional<std::chrono::steady_clock::time_point> deadline, const char* stage);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void enter(const char* stage) { stage_ = stage; }

 private:
  std::atomic<const char*> stage_;
  std::promise<void> done_;
  std::thread thread_;
};

}  // namespace tenon::cli
