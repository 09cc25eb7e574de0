// Draws that differ in every run of a recorded step.
#pragma once

#include "kernels/random/draw.hpp"

namespace tenon::detail {

/// While it lives, a draw on this thread takes its stream from the counter each time that it runs,
/// whatever its generator's is.
class StreamScope {
 public:
  explicit StreamScope(const kernels::StreamCounter& counter)
      : outer_(std::exchange(current, &counter)) {}
  ~StreamScope() { current = outer_; }
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

  /// Null outside any.
  static kernels::StreamCounter counter() { return current != nullptr ? *current : nullptr; }

 private:
  static inline constinit thread_local const kernels::StreamCounter* current = nullptr;
  const kernels::StreamCounter* outer_;
};

}  // namespace tenon::detail
