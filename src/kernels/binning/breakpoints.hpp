// Finds where a number lies among sorted points, in constant time if those are about evenly spread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tenon::kernels {

/// Equal cells cover the points. The cell of a number never falls as that grows, so only the points
/// in the same cell need be compared with it, however the division rounds.
class Breakpoints {
 public:
  /// They do not descend, and none is NaN.
  explicit Breakpoints(std::vector<double> points);

  /// How many are at most `x`; none for NaN.
  std::int64_t count_up_to(double x) const {
    const std::int64_t* range = &starts_[cell_of(x)];
    const double* first = &points_[range[0]];
    if (range[1] - range[0] <= 1) return range[0] + (*first <= x ? 1 : 0);
    const auto is_passed = [x](double point) { return point <= x; };
    return std::partition_point(first, &points_[range[1]], is_passed) - points_.data();
  }

 private:
  std::int64_t cell_of(double x) const {
    return static_cast<std::int64_t>(std::min(last_cell_, std::max(0.0, (x - origin_) * scale_)));
  }

  /// A NaN follows them.
  std::vector<double> points_;
  /// For each cell, and one more, how many points lie in those before.
  std::vector<std::int64_t> starts_;
  double origin_ = 0;
  double scale_ = 0;
  double last_cell_;
};

}  // namespace tenon::kernels
