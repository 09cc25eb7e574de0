// Calls a function, and records its steps.
#pragma once

#include "trace/plan_cache.hpp"

namespace tenon::tracing {

/// Completes a call, and returns its segments: none if they do not capture all that it did. The
/// segments before the guards that saw `guard_values` have run already, and do not run again.
/// `cache` may be null.
std::vector<Segment> record_run(Invocation& call, RunMemory& memory,
                                std::span<const std::string> guard_values, PlanCache* cache);

/// Makes a call in which each step runs as soon as it is prepared, on memory of its own.
void run_step_by_step(Invocation& call, RunMemory& memory);

}  // namespace tenon::tracing
