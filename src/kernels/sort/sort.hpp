// Sort, argsort and top-k along an axis.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/sort/sorter.hpp"

namespace tenon::kernels {

struct Sorting {
  const Layout& x;
  /// One axis, or none if `x` has none.
  IntList axis;
  SortDirection direction;
};

/// For `Op::Topk`, the output's size along the axis is k, and a second, row-major output of the
/// step takes the positions.
StepPointer prepare_sort(const Capability& row, const Sorting& sorting, const Layout& output);

}  // namespace tenon::kernels
