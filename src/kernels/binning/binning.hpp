// Histograms, counts of integers, and interpolation.
#pragma once

#include <complex>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

// A second input of these two holds weights, and the totals are then f64.

/// `edges` do not descend.
StepPointer prepare_histogram(std::span<const Layout> inputs, std::vector<double> edges,
                              const Layout& output);
StepPointer prepare_bincount(std::span<const Layout> inputs, const Layout& output);

struct Polyline {
  /// They do not descend.
  std::vector<double> points;
  std::vector<std::complex<double>> values;
  /// The values outside the points.
  std::complex<double> left;
  std::complex<double> right;
};

StepPointer prepare_interpolation(const Layout& x, const Polyline& line, const Layout& output);

}  // namespace tenon::kernels
