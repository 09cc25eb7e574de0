// Pooling that reads and writes images where they lie.
#pragma once

#include "kernels/pool/pool.hpp"

namespace tenon::kernels {

/// For f32 with one or two spatial axes, where either channels or lines are contiguous in both the
/// image and the output. Null for any other pooling.
StepPointer prepare_direct_pool(Op op, const Pooling& pooling, const Layout& output);

}  // namespace tenon::kernels
