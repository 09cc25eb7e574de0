// The fallback copy: the one mechanism behind every `FallbackCopy` in the table.
#pragma once

#include <vector>

#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

struct Destination {
  Layout layout;
  /// Whether it is the caller's tensor, and not a new one.
  bool is_given;
  kernels::Write write;
  /// Whether the kernel reads what it holds.
  bool is_read;
  bool overlaps_input;
  /// How many more outputs the kernel has. It writes those directly.
  std::size_t other_results;
};

/// The kernel's own step where all is native. Otherwise a step that copies inputs into temporaries
/// that suit the kernel, or the result out of one, and counts those copies each time it runs.
StepPointer prepare_with_fallback(const Capability& row, std::vector<Layout> inputs,
                                  const Destination& destination, Prepare prepare);

}  // namespace tenon::detail
