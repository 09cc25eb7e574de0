// Timing runs.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "tenon/onnx/session.hpp"

namespace tenon::cli {

using Clock = std::chrono::steady_clock;

inline double milliseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

/// In milliseconds.
inline double time_run(const onnx::Session& session, const std::vector<onnx::NamedValue>& inputs) {
  const Clock::time_point start = Clock::now();
  session.run(inputs);
  return milliseconds(Clock::now() - start);
}

/// There must be one at least.
template <class Time>
Time median_of(std::vector<Time> times) {
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace tenon::cli
