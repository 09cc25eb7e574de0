// Repeating a whole tensor, or each of its slices.
#pragma once

#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

/// Each size of the output is a multiple of that of `x`, which may have fewer axes.
detail::StepPointer prepare_tile(const detail::Layout& x, const detail::Layout& output);

/// Repeats each slice along the axis equally often; with no axis, each element.
detail::StepPointer prepare_repeat(const detail::Layout& x, std::optional<std::size_t> axis,
                                   const detail::Layout& output);

/// Writes the sum of a vector of counts as an i64. Throws if one is negative, or the sum overflows.
detail::StepPointer prepare_count_total(const detail::Layout& counts);

/// The inputs are `x` and `counts`, a vector with an entry for each slice.
detail::StepPointer prepare_counted_repeat(const detail::Layout& x, const detail::Layout& counts,
                                           std::optional<std::size_t> axis,
                                           const detail::Layout& output);

}  // namespace tenon::kernels
