// Copies between any two layouts and dtypes.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/elementwise/code.hpp"

namespace tenon::kernels {

/// The source broadcasts to the destination's shape; if it is packed, it must have that shape.
/// Accumulating takes arithmetic dtypes.
StepPointer prepare_copy(const Layout& source, const Layout& destination,
                         Write write = Write::Overwrite);

}  // namespace tenon::kernels
