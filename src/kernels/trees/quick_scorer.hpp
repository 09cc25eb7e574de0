// Small decision trees by the method of QuickScorer, with an example in each SIMD lane. Every test
// of a tree is made, and one that holds strikes out the leaves on the side that it turns away from.
// The first leaf that is left is the one that a walk would reach.
#pragma once

#include <vector>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// Each list is read from front to back, as far as the counts in the list before it say.
struct QuickScorer {
  static constexpr int64_t word_leaves = 32;
  static constexpr int64_t most_examples = 64;
  /// The weights for a target are padded to a multiple of this.
  static constexpr int64_t weight_granule = 16;

  struct Tree {
    std::int32_t leaves;
    std::int32_t targets;
  };
  /// One for each `word_leaves` leaves of a tree: how many tests of each kind strike out any.
  struct Word {
    std::int32_t less_equal;
    std::int32_t greater;
  };
  struct Test {
    std::int32_t feature;
    float threshold;
    /// The word's first leaf has the highest bit.
    std::uint32_t kept;
  };

  std::vector<Tree> trees;
  std::vector<Word> words;
  std::vector<Test> tests;
  std::vector<std::int32_t> targets;
  /// For each of those, what each leaf adds to it.
  std::vector<float> weights;
};

/// Adds the votes of the trees, in order. The blocks are aligned, and have a row of
/// `most_examples` numbers for each feature and for each target.
void quick_score(const QuickScorer& scorer, const float* features, float* scores, int64_t examples);

}  // namespace tenon::kernels
