// Runs a program's kernels, and records their steps.
#pragma once

#include "trace/node_cache.hpp"

namespace tenon::onnx {

/// Completes a call, and returns its segments: none if they do not capture all that it did. The
/// segments before the guards that saw `outcomes` have run already, and do not run again.
/// `cache` may be null.
std::vector<Segment> record_run(Invocation& call, RunMemory& memory,
                                std::span<const std::string> outcomes, NodePlanCache* cache);

/// Makes a call in which each step runs as soon as it is prepared, on memory of its own.
void run_step_by_step(Invocation& call, RunMemory& memory);

}  // namespace tenon::onnx
