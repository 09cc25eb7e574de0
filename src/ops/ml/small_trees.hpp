// The trees of a forest that are small enough to be scored across SIMD lanes.
#pragma once

#include "kernels/trees/quick_scorer.hpp"
#include "ops/ml/forest.hpp"

namespace tenon::detail {

class SmallTrees {
 public:
  SmallTrees() = default;
  /// Moves the roots of those that it takes to the front. The forest must add its votes, have them
  /// in the order of its leaves, and fit f32.
  explicit SmallTrees(Forest& forest);

  std::int64_t count() const { return std::ssize(scorer_.trees); }
  /// Whether it is faster than walking them, for so many examples.
  bool suits(std::int64_t examples) const { return count() != 0 && examples >= 5; }

  /// Writes the sums of their votes as contiguous rows.
  void score(const kernels::ConstBlock& examples, std::int64_t count, float* scores) const;

 private:
  kernels::QuickScorer scorer_;
  /// How many leading features they read.
  std::int64_t features_ = 0;
  std::int64_t targets_ = 0;
};

}  // namespace tenon::detail
