// Picking slices by index.
#pragma once

#include "core/function_ref.hpp"
#include "kernels/movement/selection.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {

/// Gives the offset of the slice for each row of the output from `first` on.
using Locate = FunctionRef<void(int64_t first, std::span<int64_t> offsets)>;

/// Fills the frame's output from its first input, on its threads.
void gather_slices(const SliceGatherer& gatherer, const Frame& frame, Locate locate);

/// The inputs are `x` and `indices`, which must have been checked. The output may have any dtype,
/// and is not empty.
StepPointer prepare_gather(const Selection& selection, const Layout& x, const Layout& indices,
                           const Layout& output);

}  // namespace tenon::kernels
