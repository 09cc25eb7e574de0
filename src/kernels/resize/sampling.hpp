// What the positions along a resized axis read.
#pragma once

#include <vector>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// Each output is the weighted sum of `taps` neighbouring inputs, where the edges repeat.
struct Sampling {
  int64_t input = 1;
  int64_t taps = 1;
  /// For each output, the input of its first tap. It may lie past an edge.
  std::vector<int64_t> starts = {0};
  /// For each output, those of its taps.
  std::vector<double> weights = {1};
  /// The other outputs take the fill value.
  Range inside = {.first = 0, .count = 1};

  int64_t outputs() const { return std::ssize(starts); }
  bool is_inside(int64_t output) const { return output >= inside.first && output < inside.end(); }
  int64_t source(int64_t output, int64_t tap) const {
    return std::clamp<int64_t>(starts[output] + tap, 0, input - 1);
  }
  double weight(int64_t output, int64_t tap) const { return weights[(output * taps) + tap]; }
};

}  // namespace tenon::kernels
