// The row kernels of attention: an online softmax, which takes its keys one block at a time.
#pragma once

#include <limits>
#include <span>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// How a dot product becomes a score.
struct ScoreRule {
  double scale = 1;
  /// 0 for none.
  double softcap = 0;
  /// Whether a mask hides keys with its zeros, or is added.
  bool mask_selects = false;
  /// Whether the keys that a select mask hides count in the softmax, but their values in no sum.
  bool zeroes_masked = false;
};

/// What one query has gathered from the keys so far. Rows of scratch end on a whole vector.
struct SoftmaxState {
  /// The values times their weights.
  std::byte* sums;
  int64_t width;
  /// The greatest score, which has the weight 1, is `peak * scale`.
  double peak = -std::numeric_limits<double>::infinity();
  double scale = 1;
  double total_weight = 0;
};

/// The dot products of some queries with a block of keys, in scratch.
struct ScoreBlock {
  Block products;
  std::span<SoftmaxState> states;
  int64_t keys;
  /// For each query; the keys after those are hidden.
  const int64_t* visible;
  /// Null `data` for none.
  ConstBlock mask;
  /// For each query, the leading keys that are hidden too.
  const int64_t* skipped;
  /// Bools, or null `data`. Where one is false, the product counts as 0, whatever it is.
  ConstBlock select_mask;
};

struct ScoreKernels {
  /// Turns the products into weights, and brings the states to their peaks.
  void (*weigh)(const ScoreBlock& block, const ScoreRule& rule) = nullptr;
  /// Adds what the same query has gathered from other keys.
  void (*absorb)(SoftmaxState& state, const SoftmaxState& other) = nullptr;
  /// Writes the sums over the total weight, a row for each state. `out` may hold the sums.
  void (*finish)(std::span<const SoftmaxState> states, Block out) = nullptr;
};

ScoreKernels score_kernels(DType dtype);

}  // namespace tenon::kernels
