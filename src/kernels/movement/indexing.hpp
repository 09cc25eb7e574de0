// Reading and writing slices by index.
#pragma once

#include "core/function_ref.hpp"
#include "kernels/movement/selection.hpp"
#include "kernels/movement/slices.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// Gives the offset of the slice for each row of the output from `first` on.
using Locate = FunctionRef<void(int64_t first, std::span<int64_t> offsets)>;

/// Fills the frame's output from its first input, on its threads.
void gather_slices(const SliceGatherer& gatherer, const Frame& frame, Locate locate);

/// The inputs are `x` and `indices`, which must have been checked. The output may have any dtype,
/// and is not empty.
StepPointer prepare_gather(const Selection& selection, const Layout& x, const Layout& indices,
                           const Layout& output);

/// The commonest gather: small, contiguous slices, by i64 indices that lie in long rows.
/// Null for other gathers. The inputs are `x` and the indices. It checks each index as it comes to
/// it, so it may have written part of the output when it throws.
StepPointer prepare_line_gather(const Selection& selection, const Layout& x, const Layout& indices,
                                const Layout& output);

/// The same without a step, from `size` slices of that many `bytes`, by indices that are in range.
void gather_few(const std::byte* x, int64_t size, int64_t bytes, std::span<const int64_t> indices,
                std::byte* output);

struct ScatterLayouts {
  Layout indices;
  /// Of the selection's picked shape, which is not empty.
  Layout updates;
  Layout output;
};

/// Changes the output where it stands. The inputs are `indices`, which must have been checked, and
/// `updates`. Updates of one element apply in row-major order. `op` is one of the scatter rows,
/// and is native for the output.
StepPointer prepare_scatter(Op op, const Selection& selection, const ScatterLayouts& layouts);

}  // namespace tenon::kernels
