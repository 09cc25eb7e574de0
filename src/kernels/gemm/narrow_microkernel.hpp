// The microkernel of f32 for a panel that is narrower than the config's, or shallow.
#pragma once

#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// For panels of exactly that many columns, and blocks of about that depth. Null unless it is
/// faster than the plain one.
Microkernel narrow_microkernel(int64_t columns, int64_t depth);

}  // namespace tenon::kernels
