// Picking slices along an axis by index.
#pragma once

#include "core/layout.hpp"
#include "core/step.hpp"

namespace tenon::kernels {

/// The inputs are `x` and `indices`. An index out of range throws before anything is written.
detail::StepPointer prepare_take(const detail::Layout& x, const detail::Layout& indices,
                                 std::size_t axis, const detail::Layout& output);

}  // namespace tenon::kernels
