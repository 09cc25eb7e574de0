// The row kernels of attention: a softmax that takes its keys one block at a time.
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
};

/// What one query has gathered from the keys so far. Rows of scratch end on a whole vector.
struct Tally {
  /// The values times their weights.
  std::byte* sums;
  int64_t width;
  /// The greatest score, which has the weight 1. A scale may be left out of it.
  double peak = -std::numeric_limits<double>::infinity();
  double total_weight = 0;
};

/// The dot products of some queries with a block of keys, in scratch.
struct ScoreBlock {
  Block products;
  std::span<Tally> tallies;
  int64_t keys;
  /// For each query; the keys after those are hidden.
  const int64_t* visible;
  /// Null `data` for none.
  ConstBlock mask;
};

/// One query and some keys, each with `depth` contiguous features.
struct DotRow {
  const std::byte* query;
  ConstBlock keys;
  int64_t count;
  int64_t depth;
};

struct ScoreKernels {
  /// Adds to `products`.
  void (*add_dots)(const DotRow& row, std::byte* products) = nullptr;
  /// Turns the products into weights, and brings the tallies to their peaks.
  void (*weigh)(const ScoreBlock& block, const ScoreRule& rule) = nullptr;
  /// Divides the sums by the total weight.
  void (*finish)(const Tally& tally) = nullptr;
};

ScoreKernels score_kernels(DType dtype);

}  // namespace tenon::kernels
