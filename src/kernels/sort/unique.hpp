// Finds the groups of equal items in a tensor. An item is an element, or a slice of them.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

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

/// The outputs are contiguous, and all but the first are i64. They are: the first item of each
/// group; the number of groups; the size of each group; the position of its first item; and the
/// group of each item. Those that the detail asks for have room for a group for every item.
StepPointer prepare_grouping(const Capability& row, const Layout& x, const GroupSearch& grouping);

}  // namespace tenon::kernels
