// The microkernel of f32 for a panel that is narrower than the config's.
#pragma once

#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// For a panel of that many columns, and blocks of depth like that. Null unless it is faster than
/// the plain one.
Microkernel narrow_microkernel(int64_t columns, int64_t segments, int64_t segment_depth);

}  // namespace tenon::kernels
