// Sort, argsort and top-k along an axis, searchsorted and unique.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/sort/sorter.hpp"
#include "tenon/capabilities/row.hpp"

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

struct Bisection {
  /// Of one axis.
  const Layout& sorted;
  const Layout& values;
  /// Whether a value goes after the elements that equal it.
  bool passes_equals;
};

/// Searchsorted.
StepPointer prepare_bisection(const Capability& row, const Bisection& bisection,
                              const Layout& output);

/// Each level includes those before it.
enum class GroupDetail : std::uint8_t { Values, Counts, Positions };

struct GroupSearch {
  /// The number of items. If each is a slice, this is the size of the first axis.
  int64_t items;
  GroupDetail detail;
  /// Anything but ascending order needs `GroupDetail::Positions`, and so do slices.
  bool is_sorted;
  bool equal_nan;
};

/// Finds the groups of equal items in a tensor. An item is an element, or a slice of them.
/// The outputs are contiguous, and all but the first are i64. They are: the first item of each
/// group; the number of groups; the size of each group; the position of its first item; and the
/// group of each item. Those that the detail asks for have room for a group for every item.
StepPointer prepare_grouping(const Capability& row, const Layout& x, const GroupSearch& grouping);

}  // namespace tenon::kernels
