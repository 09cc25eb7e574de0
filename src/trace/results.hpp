// Getting the results of a run into the caller's tensors, with as few copies as can be.
#pragma once

#include "trace/segment_builder.hpp"

namespace tenon::tracing {

/// Ends the last segment of a call with these results. Throws if one does not fit a bound output.
void deliver(std::vector<Tensor> results, const Invocation& call, SegmentBuilder& builder);

}  // namespace tenon::tracing
