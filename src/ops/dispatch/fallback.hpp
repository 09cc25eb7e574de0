// The fallback copy: the one mechanism behind every `FallbackCopy` in the table.
#pragma once

#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

struct Destination {
  Layout layout;
  /// Whether it is the caller's tensor, and not a new one.
  bool is_given;
  kernels::Write write;
  bool overlaps_input;
};

/// The kernel's own step where all is native. Otherwise a step that copies inputs into temporaries
/// that suit the kernel, or the result out of one, and counts those copies each time it runs.
StepPointer prepare_with_fallback(const Request& request, const Destination& destination,
                                  Prepare prepare);

}  // namespace tenon::detail
