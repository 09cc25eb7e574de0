// Shifting elements round in a circle.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

/// There is a shift for each axis, from 0 up to its size.
detail::StepPointer prepare_roll(const detail::Layout& x, const IntList& shifts,
                                 const detail::Layout& output);

/// Shifts in row-major order, by less than the number of elements.
detail::StepPointer prepare_flat_roll(const detail::Layout& x, std::int64_t shift,
                                      const detail::Layout& output);

}  // namespace tenon::kernels
