// Finding the true elements of a mask, and moving the slices that they stand for. A mask may have
// any dtype: its elements are true unless they are zero.
#pragma once

#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

/// Writes the number of true elements, as an i64. With `expected` it has no output, and throws
/// unless that many are true.
detail::StepPointer prepare_true_count(const detail::Layout& mask,
                                       std::optional<std::int64_t> expected = {});

/// `output` has a row for each axis of the mask, and a column for each true element.
detail::StepPointer prepare_nonzero(const detail::Layout& mask, const detail::Layout& output);

/// The inputs are `x` and `mask`, which has the shape of the first axes of `x`. The output has a
/// row for each true element.
detail::StepPointer prepare_masked_select(const detail::Layout& x, const detail::Layout& mask,
                                          const detail::Layout& output);

/// Changes the output where it stands. The inputs are `mask` and `values`, which has a row for each
/// true element.
detail::StepPointer prepare_masked_assign(const detail::Layout& mask, const detail::Layout& values,
                                          const detail::Layout& output);

}  // namespace tenon::kernels
