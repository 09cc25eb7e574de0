// Joins tensors whose rows lie side by side in the result, as the channels of images do.
#pragma once

#include <span>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Writes the output band by band, so that each is finished while it is in the cache. Null unless
/// nothing is converted, and every operand is a matrix with short rows that have no gaps.
StepPointer prepare_interleave(std::span<const Layout> parts, const Layout& output,
                               std::size_t axis);

}  // namespace tenon::kernels
