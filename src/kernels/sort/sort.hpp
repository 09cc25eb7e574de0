// What is built on the order of elements: sorts, partitions, quantiles, searches and sets.
#pragma once

#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/sort/sorter.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Sorting {
  const Layout& x;
  /// One axis, or none if `x` has none. A quantile may have several.
  IntList axis;
  SortDirection direction;
};

/// For `Op::Topk`, the output's size along the axis is k, and a second, row-major output of the
/// step takes the positions.
StepPointer prepare_sort(const Capability& row, const Sorting& sorting, const Layout& output);

/// `ranks` ascend.
StepPointer prepare_partition(const Capability& row, const Sorting& sorting,
                              std::vector<int64_t> ranks, const Layout& output);

/// Where a quantile lies among sorted elements, as a position with a fraction.
using QuantilePosition = double (*)(double share, int64_t count);

struct Quantiles {
  std::vector<double> shares;
  QuantilePosition position;
  bool skips_nan;
};

/// The output has the axes of `x`. The reduced ones together have an index for each share.
StepPointer prepare_quantiles(const Capability& row, const Sorting& sorting, Quantiles quantiles,
                              const Layout& output);

/// Whether each element of the first input is in the second, or with `inverts` is not.
StepPointer prepare_membership(const Capability& row, std::span<const Layout> inputs, bool inverts,
                               const Layout& output);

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
  /// Anything but ascending order needs `GroupDetail::Positions`, and so do slices and
  /// complex numbers.
  bool is_sorted;
  bool equal_nan;
};

/// Finds the groups of equal items in a tensor. An item is an element, or a slice of them.
/// The outputs are contiguous, and all but the first are i64. They are: the first item of each
/// group; the number of groups; the size of each group; the position of its first item; and the
/// group of each item. Those that the detail asks for have room for a group for every item.
StepPointer prepare_grouping(const Capability& row, const Layout& x, const GroupSearch& grouping);

}  // namespace tenon::kernels
