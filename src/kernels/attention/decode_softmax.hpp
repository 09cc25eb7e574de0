// The online softmax of decode attention, in f32, whose vectors run along the keys.
#pragma once

#include <limits>

#include "kernels/attention/score_rule.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// What one query has gathered from the keys so far. Rows of scratch end on a whole vector.
struct SoftmaxState {
  /// The values times their weights.
  float* sums;
  int64_t width;
  /// The greatest score, which has the weight 1.
  float peak = -std::numeric_limits<float>::infinity();
  double total_weight = 0;
};

/// The dot products of one query with a block of keys, in scratch.
struct ScoreRow {
  float* products;
  int64_t keys;
  Range visible;
  /// Either may be null.
  const float* mask;
  const float* select_mask;
};

struct DecodeSoftmaxKernels {
  /// Turns the products into weights, and brings the state to their peak.
  void (*weigh)(const ScoreRow& row, const ScoreRule& rule, SoftmaxState& state);
  /// Adds what the same query has gathered from other keys.
  void (*absorb)(SoftmaxState& state, const SoftmaxState& other);
  /// Writes the sums over the total weight. `out` may hold the sums.
  void (*finish)(const SoftmaxState& state, float* out);
};

DecodeSoftmaxKernels decode_softmax_kernels();

}  // namespace tenon::kernels
