// What the scatter operations do with an element and its update.
#pragma once

#include "kernels/movement/slices.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// The kernel of a row from `ScatterSum` to `ScatterMin`. It works on `widened(dtype)`.
SliceKernel combining_kernel(Op op, DType dtype);

}  // namespace tenon::kernels
