// Zeroing the elements of matrices outside some diagonals.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Keeps the elements of the last two axes whose column less their row is in `diagonals`. The
/// output may be `x`.
StepPointer prepare_triangle(const Layout& x, const Range& diagonals, const Layout& output);

}  // namespace tenon::kernels
