// Steps that repeat, roll, pad, join or zero the elements of tensors.
#pragma once

#include <optional>
#include <span>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Each size of the output is a multiple of that of `x`, which may have fewer axes.
StepPointer prepare_tile(const Layout& x, const Layout& output);

/// Repeats each slice along the axis equally often; with no axis, each element.
StepPointer prepare_repeat(const Layout& x, std::optional<std::size_t> axis, const Layout& output);

/// Writes the sum of a vector of counts as an i64. Throws if one is negative, or the sum overflows.
StepPointer prepare_count_total(const Layout& counts);

/// The inputs are `x` and `counts`, a vector with an entry for each slice.
StepPointer prepare_counted_repeat(const Layout& x, const Layout& counts,
                                   std::optional<std::size_t> axis, const Layout& output);

/// There is a shift for each axis, from 0 up to its size.
StepPointer prepare_roll(const Layout& x, const IntList& shifts, const Layout& output);

/// Shifts in row-major order, by less than the number of elements.
StepPointer prepare_flat_roll(const Layout& x, std::int64_t shift, const Layout& output);

/// Keeps the elements of the last two axes whose column less their row is in `diagonals`, and
/// zeroes the others. The output may be `x`.
StepPointer prepare_triangle(const Layout& x, const Range& diagonals, const Layout& output);

/// Joins tensors whose rows lie side by side in the result, as the channels of images do.
/// Writes the output band by band, so that each is finished while it is in the cache. Null unless
/// nothing is converted, and every operand is a matrix with short rows that have no gaps.
StepPointer prepare_interleave(std::span<const Layout> parts, const Layout& output,
                               std::size_t axis);

enum class Border : std::uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };

struct Borders {
  Border kind;
  /// For each axis, how many elements come before those of `x`.
  IntList before;
  /// Of the one element that is the step's second input.
  DType constant;
};

/// Unless the border is constant, `x` is not empty.
StepPointer prepare_pad(const Layout& x, const Borders& borders, const Layout& output);

}  // namespace tenon::kernels
