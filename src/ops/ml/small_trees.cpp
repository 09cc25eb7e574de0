#include "ops/ml/small_trees.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/parallel/stop.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::detail {
namespace {

using kernels::QuickScorer;

/// The time grows with the leaves and the targets, and that of a walk only with the depth.
constexpr std::int64_t most_leaves = 256;
constexpr std::size_t most_targets = 16;
/// Of features and of targets, which must fit the tile arena.
constexpr std::int64_t most_columns = 4096;
/// Every feature is transposed, which a few trees over wide rows would not repay.
constexpr std::int64_t features_for_a_tree = 32;

/// A tree with its leaves numbered so that NaN always turns toward the first.
class OrderedTree {
 public:
  OrderedTree(const Forest& forest, Forest::Link root) : forest_(forest), is_small_(visit(root)) {}

  bool is_small() const { return is_small_; }

  void add_to(QuickScorer& scorer) const {
    scorer.trees.push_back({leaves_, static_cast<std::int32_t>(weights_.size())});
    for (std::int64_t first = 0; first < leaves_; first += QuickScorer::word_leaves) {
      const std::int32_t less_equal = add_tests(scorer, first, false);
      scorer.words.push_back({less_equal, add_tests(scorer, first, true)});
    }
    for (const auto& [target, weights] : weights_) {
      scorer.targets.push_back(static_cast<std::int32_t>(target));
      const std::size_t first = scorer.weights.size();
      scorer.weights.resize(first + round_up(leaves_, QuickScorer::weight_granule));
      for (const auto& [leaf, weight] : weights) scorer.weights[first + leaf] = weight;
    }
  }

 private:
  struct Split {
    const Forest::Branch* branch;
    /// The leaves on the side to which NaN turns.
    Range struck;
  };

  bool visit(Forest::Link link) {
    if (link.is_leaf) return add_leaf(link.index);
    const Forest::Branch& branch = forest_.branches[link.index];
    if (++branches_ >= most_leaves || branch.test != Forest::Test::LessEqual ||
        std::isnan(branch.threshold) || branch.feature >= most_columns)
      return false;
    const std::int64_t first = leaves_;
    if (!visit(branch.next[branch.missing_passes ? 1 : 0])) return false;
    splits_.push_back({&branch, {first, leaves_ - first}});
    return visit(branch.next[branch.missing_passes ? 0 : 1]);
  }

  /// Two votes for one target would round differently as one weight.
  bool add_leaf(std::int64_t leaf) {
    for (const Forest::Vote& vote :
         std::ranges::equal_range(forest_.votes, leaf, {}, &Forest::Vote::leaf)) {
      if (!weights_[vote.target].emplace(leaves_, static_cast<float>(vote.weight)).second ||
          weights_.size() > most_targets)
        return false;
    }
    ++leaves_;
    return true;
  }

  /// Those of one kind that strike out any leaf of the word. Returns their number.
  std::int32_t add_tests(QuickScorer& scorer, std::int64_t first_leaf, bool is_greater) const {
    const auto leaves_from = [&](std::int64_t leaf) {
      const std::int64_t before = std::clamp<std::int64_t>(leaf - first_leaf, 0, 32);
      return static_cast<std::uint32_t>(std::uint64_t{UINT32_MAX} >> before);
    };
    std::int32_t count = 0;
    for (const auto& [branch, struck] : splits_) {
      const std::uint32_t bits = leaves_from(struck.first) & ~leaves_from(struck.end());
      if (bits == 0 || branch->missing_passes != is_greater) continue;
      scorer.tests.push_back({static_cast<std::int32_t>(branch->feature),
                              static_cast<float>(branch->threshold), ~bits});
      ++count;
    }
    return count;
  }

  const Forest& forest_;
  std::int32_t branches_ = 0;
  std::int32_t leaves_ = 0;
  std::vector<Split> splits_;
  /// By target, and then by leaf.
  std::map<std::int64_t, std::map<std::int32_t, float>> weights_;
  bool is_small_;
};

}  // namespace

SmallTrees::SmallTrees(Forest& forest) : targets_(forest.targets) {
  if (targets_ > most_columns) return;
  std::vector<Forest::Link> small;
  std::vector<Forest::Link> large;
  // Trees may share their nodes, and are then not to be written out many times over.
  const std::size_t most_tests = 4 * forest.branches.size();
  for (const Forest::Link& root : forest.roots) {
    check_stop();
    const OrderedTree tree(forest, root);
    const bool is_taken = tree.is_small() && scorer_.tests.size() <= most_tests;
    if (is_taken) tree.add_to(scorer_);
    (is_taken ? small : large).push_back(root);
  }
  for (const QuickScorer::Test& test : scorer_.tests)
    features_ = std::max<std::int64_t>(features_, test.feature + 1);
  if (features_ > features_for_a_tree * count()) {
    scorer_ = {};
    return;
  }
  std::ranges::copy(large, std::ranges::copy(small, forest.roots.begin()).out);
}

void SmallTrees::score(const kernels::ConstBlock& examples, std::int64_t count,
                       float* scores) const {
  constexpr std::int64_t width = QuickScorer::most_examples;
  const kernels::BlockCopy copy = kernels::block_copy(sizeof(float));
  const kernels::Block rows =
      kernels::dense_block(reinterpret_cast<std::byte*>(scores), DType::F32, targets_);
  TileScope scope;
  const kernels::Block features = kernels::take_block(scope, DType::F32, features_, width);
  const kernels::Block sums = kernels::take_block(scope, DType::F32, targets_, width);
  if (count < width) std::fill_n(features.row_as<float>(0), features_ * width, 0);
  for (std::int64_t first = 0; first < count; first += width) {
    const std::int64_t height = std::min(width, count - first);
    if (features_ != 0) copy(examples.from(first, 0), features.transposed(), height, features_);
    std::fill_n(sums.row_as<float>(0), targets_ * width, 0);
    kernels::quick_score(scorer_, features.row_as<float>(0), sums.row_as<float>(0), height);
    copy(sums.transposed(), rows.from(first, 0), height, targets_);
  }
}

}  // namespace tenon::detail
