// Reductions over any axes of any layout.
#pragma once

#include "core/axes.hpp"
#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/access/axis_group.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The axes of a tensor in two groups, each from the outermost in memory to the innermost.
struct AxisSplit {
  IntList others;
  IntList chosen;
};

AxisSplit split_axes(const Layout& layout, const AxisSet& chosen);

/// Whether vectors should run along the reduced axes, or else across the kept ones.
bool vectors_run_along(const AxisGroup& kept, const AxisGroup& reduced);

/// The dtype whose kernels serve a row. Integers are totalled in that of the result.
constexpr DType totalled_dtype(const Capability& row) {
  return is_integer(row.output) ? row.output : row.dtype;
}

struct ReductionOperands {
  const Layout& input;
  AxisSet axes;
  /// Has the rank of the input, with size 1 along the reduced axes.
  const Layout& output;
};

/// A sum, product, mean, any, all, maximum or minimum. Reducing no elements gives the identity.
StepPointer prepare_fold(const Capability& row, const ReductionOperands& operands);

/// An argmax or argmin, over one element or more.
StepPointer prepare_search(const Capability& row, const ReductionOperands& operands);

}  // namespace tenon::kernels
