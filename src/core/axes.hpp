// Checking the axes that callers name, and making shapes from them.
#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>

#include "tenon/shape.hpp"

namespace tenon::detail {

using AxisSet = std::bitset<max_rank>;

/// Counts a negative axis from the end. `caller` begins the message if it is out of range.
std::size_t resolve_axis(std::string_view caller, std::int64_t axis, std::size_t rank);

/// The chosen axes in the order given, each in range and named once.
IntList resolve_axes(std::string_view caller, const Axes& axes, std::size_t rank);

AxisSet axis_set(const IntList& resolved);

/// The axes below `rank` that are in the set, in order.
IntList axes_in(const AxisSet& set, std::size_t rank);

/// The axes from `first` up to, but not including, `end`.
IntList axis_range(std::size_t first, std::size_t end);

/// The sizes of those axes, in their order.
Shape sizes_at(const Shape& shape, const IntList& axes);

/// `shape`, and then `more`.
Shape concatenated(Shape shape, const IntList& more);

/// All sizes but the last two, which are those of matrices.
Shape batch_sizes(const Shape& shape);

/// Broadcasts `shape` with `other` in place; false if their sizes conflict.
bool broadcast_with(Shape& shape, const Shape& other);

/// Whether a tensor of the shape `from` broadcasts to exactly `to`.
inline bool broadcasts_to(const Shape& from, const Shape& to) {
  Shape common = to;
  return broadcast_with(common, from) && common == to;
}

}  // namespace tenon::detail
