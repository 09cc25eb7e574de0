#include "ops/ml/forest.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/stop.hpp"
#include "ops/ml/row_step.hpp"
#include "ops/ml/small_trees.hpp"

namespace tenon::detail {
namespace {

using Aggregate = Forest::Aggregate;
using Test = Forest::Test;
using Index = std::uint32_t;

constexpr int feature_bits = 27;
constexpr std::int64_t most_items = std::numeric_limits<std::int32_t>::max();
/// Walks that go down together, so that their loads overlap and none needs a predicted branch.
constexpr std::int64_t most_walks = 256;

void check_index(std::string_view what, std::int64_t index, std::int64_t count) {
  if (index < 0 || index >= count)
    malformed("it refers to {} {}, but has {} of them", what, index, count);
}

void check_indices(const Forest& forest) {
  const auto check_link = [&](const Forest::Link& link) {
    check_index(link.is_leaf ? "leaf" : "node", link.index,
                link.is_leaf ? forest.leaves : std::ssize(forest.branches));
  };
  std::ranges::for_each(forest.roots, check_link);
  for (const Forest::Branch& branch : forest.branches) {
    std::ranges::for_each(branch.next, check_link);
    if (branch.feature < 0 || branch.feature >= (1 << feature_bits))
      malformed("a node cannot test feature {}", branch.feature);
  }
  if (forest.targets < 1) malformed("it needs a target, and has {}", forest.targets);
  for (const Forest::Vote& vote : forest.votes) {
    check_index("leaf", vote.leaf, forest.leaves);
    check_index("target", vote.target, forest.targets);
  }
  if (std::max({std::ssize(forest.branches) + forest.leaves, std::ssize(forest.votes),
                forest.targets}) > most_items) {
    fail(ErrorCode::LimitExceeded, "it has over {} nodes, votes or targets", most_items);
  }
}

/// Removes branches that nothing leads to, until only cycles are left.
void check_no_cycle(const std::vector<Forest::Branch>& branches) {
  std::vector<std::int64_t> parents(branches.size());
  for (const Forest::Branch& branch : branches) {
    for (const Forest::Link& link : branch.next) {
      if (!link.is_leaf) ++parents[link.index];
    }
  }
  std::vector<std::int64_t> removed;
  for (std::int64_t index = 0; index < std::ssize(branches); ++index) {
    if (parents[index] == 0) removed.push_back(index);
  }
  for (std::size_t done = 0; done < removed.size(); ++done) {
    for (const Forest::Link& link : branches[removed[done]].next) {
      if (!link.is_leaf && --parents[link.index] == 0) removed.push_back(link.index);
    }
  }
  if (removed.size() != branches.size()) malformed("its nodes form a cycle");
}

/// Turns the other tests of order into `<=`, for features of type `T`.
template <class T>
void make_less_equal(Forest::Branch& branch) {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  if (branch.test > Test::Greater || !(branch.threshold > -infinity)) return;
  if (branch.test == Test::Less || branch.test == Test::GreaterEqual)
    branch.threshold = std::nextafter(static_cast<T>(branch.threshold), -infinity);
  if (branch.test == Test::GreaterEqual || branch.test == Test::Greater) {
    std::swap(branch.next[0], branch.next[1]);
    branch.missing_passes = !branch.missing_passes;
  }
  branch.test = Test::LessEqual;
}

/// A test is the set of outcomes for which it passes.
namespace outcome {
constexpr Index below = 1;
constexpr Index same = 2;
constexpr Index above = 4;
constexpr Index missing = 8;
constexpr Index member = 16;
}  // namespace outcome

Index passing_outcomes(const Forest::Branch& branch) {
  using namespace outcome;
  constexpr std::array by_test{below | same, below,         same | above, above,
                               same,         below | above, member};
  Index outcomes = by_test[static_cast<std::size_t>(branch.test)];
  if (std::isnan(branch.threshold) && branch.test != Test::Member)
    outcomes = branch.test == Test::Unequal ? below | same | above : 0;
  return outcomes | (branch.missing_passes ? missing : 0);
}

/// The leaves are numbered after the branches.
template <class T>
class FlatForest {
 public:
  explicit FlatForest(Forest forest)
      : first_leaf_(forest.branches.size()),
        targets_(forest.targets),
        aggregate_(forest.aggregate) {
    std::ranges::for_each(forest.branches, make_less_equal<T>);
    if (adds()) std::erase_if(forest.votes, [](const auto& vote) { return vote.weight == 0; });
    std::ranges::stable_sort(forest.votes, {}, &Forest::Vote::leaf);
    if (std::is_same_v<T, float> && adds()) small_ = SmallTrees(forest);
    for (const Forest::Link& root : forest.roots) roots_.push_back(index_of(root));
    nodes_.reserve(first_leaf_);
    for (const Forest::Branch& branch : forest.branches) add_branch(branch);
    add_votes(forest);
  }

  /// How many leading features it reads.
  std::int64_t features() const { return features_; }
  std::int64_t targets() const { return targets_; }
  std::int64_t trees() const { return std::ssize(roots_); }
  /// Of one example.
  Cost cost(bool in_lanes) const {
    return Cost::of_scalar_steps((16 * trees()) - (in_lanes ? 13 * small_.count() : 0));
  }
  bool uses_lanes(std::int64_t examples) const { return small_.suits(examples); }

  /// Each example gets its votes in the order of the roots, however the examples are cut.
  void score(const kernels::ConstBlock& examples, std::int64_t count, T* scores) const {
    const std::span<T> all(scores, count * targets_);
    std::ranges::fill(all, adds() ? 0 : std::numeric_limits<T>::quiet_NaN());
    std::span<const Index> roots = roots_;
    if constexpr (std::is_same_v<T, float>) {
      if (uses_lanes(count)) {
        small_.score(examples, count, scores);
        roots = roots.subspan(small_.count());
      }
    }
    for (std::int64_t row = 0; row < count && !roots.empty(); row += most_walks) {
      walk(roots, examples.from(row, 0), std::min(most_walks, count - row),
           scores + (row * targets_));
    }
    if (aggregate_ == Aggregate::Average && trees() != 0) {
      for (T& score : all) score /= static_cast<T>(trees());
    }
    if (!adds()) std::ranges::replace_if(all, [](T score) { return std::isnan(score); }, T{0});
  }

 private:
  struct Node {
    T threshold = 0;
    Index feature : feature_bits = 0;
    Index outcomes : 32 - feature_bits = 0;
    std::array<Index, 2> next;
  };
  struct Vote {
    Index target;
    T weight;
  };
  struct Walk {
    const T* example;
    Index node;
    /// Among the walks that began together.
    Index number;
  };
  /// The kinds of test in a forest: `<=` that fails for NaN, any `<=`, or any.
  enum class Tests : std::uint8_t { Plain, LessEqual, Any };

  bool adds() const { return aggregate_ == Aggregate::Sum || aggregate_ == Aggregate::Average; }
  Index index_of(const Forest::Link& link) const {
    return link.index + (link.is_leaf ? first_leaf_ : 0);
  }

  void add_branch(const Forest::Branch& branch) {
    const Index outcomes = passing_outcomes(branch);
    if (branch.missing_passes) tests_ = std::max(tests_, Tests::LessEqual);
    if (branch.test != Test::LessEqual) tests_ = Tests::Any;
    features_ = std::max(features_, branch.feature + 1);
    if (branch.test == Test::Member) {
      members_.resize(first_leaf_);
      members_[nodes_.size()].assign(branch.members.begin(), branch.members.end());
      std::ranges::sort(members_[nodes_.size()]);
    }
    nodes_.push_back({.threshold = static_cast<T>(branch.threshold),
                      .feature = static_cast<Index>(branch.feature),
                      .outcomes = outcomes,
                      .next = {index_of(branch.next[0]), index_of(branch.next[1])}});
  }

  /// In a sum, a leaf with no vote gets one of 0, so that the counts are easy to predict.
  void add_votes(const Forest& forest) {
    auto vote = forest.votes.begin();
    vote_starts_.push_back(0);
    for (std::int64_t leaf = 0; leaf < forest.leaves; ++leaf) {
      for (; vote != forest.votes.end() && vote->leaf == leaf; ++vote)
        votes_.push_back({static_cast<Index>(vote->target), static_cast<T>(vote->weight)});
      if (adds() && votes_.size() == vote_starts_.back()) votes_.push_back({0, 0});
      vote_starts_.push_back(votes_.size());
    }
  }

  template <Tests tests>
  bool passes(Index index, T value) const {
    const Node& node = nodes_[index];
    if constexpr (tests == Tests::Plain) return value <= node.threshold;
    const bool missing_passes = (node.outcomes & outcome::missing) != 0;
    if constexpr (tests == Tests::LessEqual)
      return int{value <= node.threshold} + (int{std::isnan(value)} & int{missing_passes});
    if (std::isnan(value)) return missing_passes;
    if ((node.outcomes & outcome::member) != 0)
      return std::ranges::binary_search(members_[index], value);
    const int order = int{value >= node.threshold} + int{value > node.threshold};
    return ((node.outcomes >> order) & 1) != 0;
  }

  /// Takes all the walks down a level at a time, and drops those that have ended.
  template <Tests tests>
  void descend(Walk* walks, std::size_t count, Index* ends) const {
    const Node* nodes = nodes_.data();
    const Index first_leaf = first_leaf_;
    while (count != 0) {
      for (Walk& walk : std::span(walks, count)) {
        const Node& node = nodes[walk.node];
        walk.node = node.next[passes<tests>(walk.node, walk.example[node.feature])];
      }
      Walk* kept = walks;
      for (const Walk walk : std::span(walks, count)) {
        ends[walk.number] = walk.node;
        *kept = walk;
        kept += walk.node < first_leaf;
      }
      count = kept - walks;
    }
  }

  void walk(std::span<const Index> roots, const kernels::ConstBlock& examples, std::int64_t count,
            T* scores) const {
    TileScope scope;
    auto* walks = scope.take_array<Walk>(most_walks);
    auto* ends = scope.take_array<Index>(most_walks);
    const std::size_t together = most_walks / count;
    for (std::size_t first = 0; first < roots.size(); first += together) {
      check_stop();
      std::size_t active = 0;
      Index begun = 0;
      for (const Index root : roots.subspan(first, std::min(together, roots.size() - first))) {
        for (std::int64_t row = 0; row < count; ++row, ++begun) {
          ends[begun] = root;
          if (root < first_leaf_) walks[active++] = {examples.row_as<const T>(row), root, begun};
        }
      }
      switch (tests_) {
        case Tests::Plain: descend<Tests::Plain>(walks, active, ends); break;
        case Tests::LessEqual: descend<Tests::LessEqual>(walks, active, ends); break;
        case Tests::Any: descend<Tests::Any>(walks, active, ends); break;
      }
      count_votes({ends, begun}, count, scores);
    }
  }

  /// `ends` has the leaves of `count` examples for one tree after another.
  void count_votes(std::span<const Index> ends, std::int64_t count, T* scores) const {
    const bool has_single_votes = adds() && votes_.size() + 1 == vote_starts_.size();
    T* row = scores;
    for (const Index end : ends) {
      const Index leaf = end - first_leaf_;
      if (has_single_votes) {
        row[votes_[leaf].target] += votes_[leaf].weight;
      } else {
        for (Index index = vote_starts_[leaf]; index < vote_starts_[leaf + 1]; ++index)
          row[votes_[index].target] = combined(row[votes_[index].target], votes_[index].weight);
      }
      row += targets_;
      if (row == scores + (count * targets_)) row = scores;
    }
  }

  T combined(T score, T weight) const {
    if (adds()) return score + weight;
    return aggregate_ == Aggregate::Min ? std::fmin(score, weight) : std::fmax(score, weight);
  }

  Index first_leaf_;
  std::int64_t targets_;
  Aggregate aggregate_;
  std::int64_t features_ = 0;
  Tests tests_ = Tests::Plain;
  /// They have the first roots.
  SmallTrees small_;
  std::vector<Index> roots_;
  std::vector<Node> nodes_;
  /// For each branch, if any has members.
  std::vector<std::vector<T>> members_;
  std::vector<Index> vote_starts_;
  std::vector<Vote> votes_;
};

template <class T>
ForestWalk walk_in(Forest forest, const Capability& row) {
  return [row, flat = std::make_shared<const FlatForest<T>>(std::move(forest))](
             const Tensor& examples, const Output& out) {
    const std::int64_t features = flat->features();
    if (examples.size(1) < features)
      reject("it tests {} features, but its input has {}", features, examples.size(1));
    const auto compute = [flat](const kernels::ConstBlock& rows, std::int64_t count,
                                std::byte* scores) {
      flat->score(rows, count, reinterpret_cast<T*>(scores));
    };
    const bool uses_lanes = flat->uses_lanes(examples.size(0));
    const RowWork work{dtype_of<T>,
                       flat->targets(),
                       flat->cost(uses_lanes),
                       compute,
                       uses_lanes ? KernelChoice{"quick_scorer", Engine::Simd} : KernelChoice(),
                       uses_lanes ? kernels::QuickScorer::most_examples : 1};
    // A view of a packed tensor would be one more copy.
    return compute_rows(
        row, is_packed(examples.dtype()) ? examples : examples.slice(1, {.stop = features}), work,
        out);
  };
}

bool is_f32(double value) {
  return std::isnan(value) || static_cast<float>(value) == value;
}

}  // namespace

ForestWalk prepare_walk(Forest forest, DType dtype) {
  const Capability& row = supported_row("tree_ensemble", Op::TreeEnsemble, dtype);
  check_indices(forest);
  check_no_cycle(forest.branches);
  const auto is_narrow = [](const Forest::Branch& branch) {
    return is_f32(branch.threshold) && std::ranges::all_of(branch.members, is_f32);
  };
  const bool fits = row.output != DType::F64 && std::ranges::all_of(forest.branches, is_narrow) &&
                    std::ranges::all_of(forest.votes, is_f32, &Forest::Vote::weight);
  return fits ? walk_in<float>(std::move(forest), row)
              : walk_in<double>(std::move(forest), table_row(row.op, DType::F64));
}

}  // namespace tenon::detail
