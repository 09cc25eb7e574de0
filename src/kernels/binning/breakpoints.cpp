#include "kernels/binning/breakpoints.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

namespace tenon::kernels {

Breakpoints::Breakpoints(std::vector<double> points)
    : points_(std::move(points)),
      starts_((2 * points_.size()) + 5),
      last_cell_(static_cast<double>(starts_.size() - 2)) {
  auto finite = points_ | std::views::filter([](double point) { return std::isfinite(point); });
  if (!finite.empty() && finite.back() > finite.front()) {
    // The first point lies in the middle of the second cell, and the last cell has none.
    scale_ = (last_cell_ - 2) / (finite.back() - finite.front());
    origin_ = std::isnormal(scale_) ? finite.front() - (1.5 / scale_) : finite.front();
  }
  for (const double point : points_) ++starts_[cell_of(point) + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  points_.push_back(std::nan(""));
}

}  // namespace tenon::kernels
