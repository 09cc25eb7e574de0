// The commonest gather: small, contiguous slices, by i64 indices that lie in long rows.
#pragma once

#include "kernels/movement/selection.hpp"

namespace tenon::kernels {

/// Null for other gathers. The inputs are `x` and the indices. It checks each index as it comes to
/// it, so it may have written part of the output when it throws.
StepPointer prepare_line_gather(const Selection& selection, const Layout& x, const Layout& indices,
                                const Layout& output);

}  // namespace tenon::kernels
