#include "ops/ml/forest.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/parallel/stop.hpp"
#include "ops/ml/row_step.hpp"

namespace tenon::detail {
namespace {

using Aggregate = Forest::Aggregate;
using Test = Forest::Test;
using Index = std::uint32_t;

constexpr int feature_bits = 27;
constexpr std::int64_t most_items = std::numeric_limits<std::int32_t>::max();
/// Walks that go down together, so that their loads overlap and none needs a predicted branch.
constexpr std::size_t lane_count = 8;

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

/// The branches, and after them the leaves, each of which leads to itself.
template <class T>
class FlatForest {
 public:
  explicit FlatForest(const Forest& forest)
      : first_leaf_(forest.branches.size()),
        targets_(forest.targets),
        aggregate_(forest.aggregate) {
    for (const Forest::Link& root : forest.roots) roots_.push_back(index_of(root));
    nodes_.reserve(first_leaf_ + forest.leaves);
    for (const Forest::Branch& branch : forest.branches) add_branch(branch);
    for (Index leaf = first_leaf_; leaf < first_leaf_ + forest.leaves; ++leaf)
      nodes_.push_back({.next = {leaf, leaf}});
    add_votes(forest);
  }

  /// How many leading features it reads.
  std::int64_t features() const { return features_; }
  std::int64_t targets() const { return targets_; }
  std::int64_t trees() const { return std::ssize(roots_); }

  /// Each example gets its votes in the order of the trees, however the examples are cut.
  void score(const kernels::ConstBlock& examples, std::int64_t count, T* scores) const {
    const std::span<T> all(scores, count * targets_);
    std::ranges::fill(all, adds() ? 0 : std::numeric_limits<T>::quiet_NaN());
    Lanes lanes{};
    for (const Index root : roots_) {
      check_stop();
      for (std::int64_t row = 0; row < count; ++row) {
        lanes.nodes[lanes.used] = root;
        lanes.examples[lanes.used] = examples.row_as<const T>(row);
        lanes.scores[lanes.used] = scores + (row * targets_);
        if (++lanes.used == lane_count) finish(lanes);
      }
    }
    if (lanes.used != 0) finish(lanes);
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
  struct Lanes {
    std::array<Index, lane_count> nodes;
    std::array<const T*, lane_count> examples;
    std::array<T*, lane_count> scores;
    std::size_t used;
  };

  bool adds() const { return aggregate_ == Aggregate::Sum || aggregate_ == Aggregate::Average; }
  Index index_of(const Forest::Link& link) const {
    return link.index + (link.is_leaf ? first_leaf_ : 0);
  }

  void add_branch(const Forest::Branch& branch) {
    const Index outcomes = passing_outcomes(branch);
    is_plain_ &= outcomes == (outcome::below | outcome::same);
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

  void add_votes(const Forest& forest) {
    std::vector<Forest::Vote> votes = forest.votes;
    if (adds()) std::erase_if(votes, [](const Forest::Vote& vote) { return vote.weight == 0; });
    std::ranges::stable_sort(votes, {}, &Forest::Vote::leaf);
    vote_starts_.resize(forest.leaves + 1);
    for (const Forest::Vote& vote : votes) {
      ++vote_starts_[vote.leaf + 1];
      votes_.push_back({static_cast<Index>(vote.target), static_cast<T>(vote.weight)});
    }
    std::partial_sum(vote_starts_.begin(), vote_starts_.end(), vote_starts_.begin());
  }

  bool passes(Index index, T value) const {
    const Node& node = nodes_[index];
    if (std::isnan(value)) return (node.outcomes & outcome::missing) != 0;
    if ((node.outcomes & outcome::member) != 0)
      return std::ranges::binary_search(members_[index], value);
    const int order = int{value >= node.threshold} + int{value > node.threshold};
    return ((node.outcomes >> order) & 1) != 0;
  }

  template <bool IsPlain>
  void descend(Lanes& lanes) const {
    std::array<Index, lane_count> at = lanes.nodes;
    for (Index least = std::ranges::min(at); least < first_leaf_;) {
      least = first_leaf_;
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < lane_count; ++lane) {
        const Node& node = nodes_[at[lane]];
        const T value = lanes.examples[lane][node.feature];
        at[lane] = node.next[IsPlain ? value <= node.threshold : passes(at[lane], value)];
        least = std::min(least, at[lane]);
      }
    }
    lanes.nodes = at;
  }

  /// Takes the lanes to their leaves, counts the votes, and frees the lanes.
  void finish(Lanes& lanes) const {
    for (std::size_t idle = lanes.used; idle < lane_count; ++idle) {
      lanes.nodes[idle] = lanes.nodes[0];
      lanes.examples[idle] = lanes.examples[0];
    }
    is_plain_ ? descend<true>(lanes) : descend<false>(lanes);
    for (std::size_t lane = 0; lane < lanes.used; ++lane)
      count_votes(lanes.nodes[lane] - first_leaf_, lanes.scores[lane]);
    lanes.used = 0;
  }

  void count_votes(Index leaf, T* scores) const {
    for (Index index = vote_starts_[leaf]; index < vote_starts_[leaf + 1]; ++index) {
      const auto [target, weight] = votes_[index];
      T& score = scores[target];
      if (adds()) {
        score += weight;
      } else {
        score = aggregate_ == Aggregate::Min ? std::fmin(score, weight) : std::fmax(score, weight);
      }
    }
  }

  Index first_leaf_;
  std::int64_t targets_;
  Aggregate aggregate_;
  std::int64_t features_ = 0;
  /// Whether every test is `<=`, and fails for NaN.
  bool is_plain_ = true;
  std::vector<Index> roots_;
  std::vector<Node> nodes_;
  /// For each branch, if any has members.
  std::vector<std::vector<T>> members_;
  std::vector<Index> vote_starts_;
  std::vector<Vote> votes_;
};

template <class T>
ForestWalk walk_in(const Forest& forest, const Capability& row) {
  return [row, flat = std::make_shared<const FlatForest<T>>(forest)](const Tensor& examples,
                                                                     const Output& out) {
    const std::int64_t features = flat->features();
    if (examples.size(1) < features)
      reject("it tests {} features, but its input has {}", features, examples.size(1));
    const auto compute = [flat](const kernels::ConstBlock& rows, std::int64_t count,
                                std::byte* scores) {
      flat->score(rows, count, reinterpret_cast<T*>(scores));
    };
    // A view of a packed tensor would be one more copy.
    return compute_rows(
        row, is_packed(examples.dtype()) ? examples : examples.slice(1, {.stop = features}),
        {dtype_of<T>, flat->targets(), Cost::of_scalar_steps(16 * flat->trees()), compute}, out);
  };
}

bool is_f32(double value) {
  return std::isnan(value) || static_cast<float>(value) == value;
}

}  // namespace

ForestWalk prepare_walk(const Forest& forest, DType dtype) {
  const Capability& row = supported_row("tree_ensemble", Op::TreeEnsemble, dtype);
  check_indices(forest);
  check_no_cycle(forest.branches);
  const auto is_narrow = [](const Forest::Branch& branch) {
    return is_f32(branch.threshold) && std::ranges::all_of(branch.members, is_f32);
  };
  const bool fits = row.output != DType::F64 && std::ranges::all_of(forest.branches, is_narrow) &&
                    std::ranges::all_of(forest.votes, is_f32, &Forest::Vote::weight);
  return fits ? walk_in<float>(forest, row)
              : walk_in<double>(forest, table_row(row.op, DType::F64));
}

}  // namespace tenon::detail
