// Letting Python go on while tenon computes.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>

#include "tenon/stop.hpp"

namespace tenon::python {

/// While it lives the GIL is released. On the main thread, Python's signal handlers still run, and
/// one that raises ends the work, with its exception left set.
class Computing {
 public:
  Computing();

  /// Call it once, when the module is loaded.
  static void set_up();

 private:
  bool was_interrupted();

  std::chrono::steady_clock::time_point next_poll_ = {};
  StopGuard stop_;
  nanobind::gil_scoped_release release_;
};

/// Calls `work` while `Computing`.
template <class Work>
auto compute(const Work& work) {
  const Computing computing;
  return work();
}

}  // namespace tenon::python
