// Several axes of a tensor walked as one index.
#pragma once

#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Indices that lie evenly in memory.
struct Run {
  std::ptrdiff_t offset;
  int64_t count;
};

/// The index runs in row-major order over the axes. Axes that continue each other are merged.
class AxisGroup {
 public:
  /// A group with one index.
  AxisGroup() = default;
  AxisGroup(int64_t size, std::ptrdiff_t pitch) { append(size, pitch); }
  AxisGroup(const Layout& layout, const IntList& axes);

  /// Adds an axis inside the others.
  void append(int64_t size, std::ptrdiff_t pitch);

  int64_t size() const { return size_; }
  /// The bytes between neighbours within a run.
  std::ptrdiff_t pitch() const { return pitch_; }
  /// The length of a whole run.
  int64_t period() const { return period_; }
  /// Whether all of it is one run.
  bool is_linear() const { return period_ == size_; }
  /// Whether every index is the same element.
  bool is_uniform() const { return is_linear() && pitch_ == 0; }

  /// The start of `range`, as far as it lies evenly.
  Run run(const Range& range) const {
    return is_linear() ? Run{range.first * pitch_, range.count} : nested_run(range);
  }
  std::ptrdiff_t offset(int64_t index) const { return run({.first = index, .count = 1}).offset; }

 private:
  Run nested_run(const Range& range) const;

  int64_t size_ = 1;
  int64_t period_ = 1;
  std::ptrdiff_t pitch_ = 0;
  /// The size and pitch of each outer axis, the outermost first.
  IntList outer_;
};

/// And the same dtype. Axes on which `first` has no neighbours do not count.
inline bool have_same_strides(const Layout& first, const Layout& second) {
  for (std::size_t axis = 0; axis < first.rank(); ++axis) {
    if (first.shape[axis] > 1 && first.strides[axis] != second.strides[axis]) return false;
  }
  return first.dtype == second.dtype;
}

/// Cuts `range` at the multiples of `period`, and calls `visit(number of the period, part of it)`.
template <class Visit>
void for_each_period(const Range& range, int64_t period, const Visit& visit) {
  for (int64_t first = range.first; first < range.end();) {
    const Range part = piece(first % period, range.end() - first, period);
    visit(first / period, part);
    first += part.count;
  }
}

}  // namespace tenon::kernels
