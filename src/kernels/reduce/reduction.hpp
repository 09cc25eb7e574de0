// Reductions over any axes of any layout.
#pragma once

#include "core/axes.hpp"
#include "core/layout.hpp"
#include "core/step.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The axes of a tensor in two groups, each from the outermost in memory to the innermost.
struct AxisSplit {
  IntList others;
  IntList chosen;
};

AxisSplit split_axes(const Layout& layout, const AxisSet& chosen);

// In both, `output` has the rank of `input`, with size 1 along the reduced axes.

/// A sum, product, mean, maximum or minimum. Reducing no elements gives the identity.
StepPointer prepare_fold(const Capability& row, const Layout& input, const AxisSet& axes,
                         const Layout& output);

/// An argmax or argmin, over one element or more.
StepPointer prepare_search(const Capability& row, const Layout& input, const AxisSet& axes,
                           const Layout& output);

}  // namespace tenon::kernels
