// Tree ensembles: reading a forest from the attributes of each operator.
#include <algorithm>
#include <cmath>
#include <set>

#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/ml/features.hpp"
#include "onnx/operators/ml/scores.hpp"
#include "ops/ml/forest.hpp"
#include "tenon/ops/arithmetic.hpp"

namespace tenon::onnx {
namespace {

using detail::Forest;
using detail::malformed;
using Integers = std::vector<std::int64_t>;

/// The attribute `name`, or the tensor that stands in for it. Empty if there is neither.
Tensor real_list(const NodePlan& node, const std::string& name) {
  const auto tensor = node.attribute<proto::Constant>(name + "_as_tensor");
  return tensor ? tensor->value().tensor().reshape({-1}) : float_list(node, name);
}

Tensor tensor_attribute(const NodePlan& node, std::string_view name) {
  return node.required<proto::Constant>(name).value().tensor();
}

/// Reads attributes that are the columns of one table.
class Columns {
 public:
  Columns(const NodePlan& node, std::size_t length) : node_(node), length_(length) {}

  template <class T>
  std::vector<T> checked(std::string_view name, std::vector<T> column) const {
    if (column.size() != length_)
      malformed("{} has {} values, and needs {}", name, column.size(), length_);
    return column;
  }
  Integers integers(std::string_view name) const {
    return checked(name, node_.integers(name).value_or(Integers()));
  }
  /// Zeros, if it is absent or empty.
  Integers flags(std::string_view name) const {
    return node_.integers(name).value_or(Integers()).empty() ? Integers(length_) : integers(name);
  }
  std::vector<double> reals(const std::string& name) const {
    return checked(name, real_list(node_, name).to_vector<double>());
  }

 private:
  const NodePlan& node_;
  std::size_t length_;
};

/// The attribute `n_targets`, or else as many as get votes.
std::int64_t target_count(const NodePlan& node, const Forest& forest) {
  std::int64_t last = 0;
  for (const Forest::Vote& vote : forest.votes) last = std::max(last, vote.target);
  return node.integer("n_targets",
                      std::min(last, std::numeric_limits<std::int64_t>::max() - 1) + 1);
}

detail::ForestWalk walk_for(NodePlan& node, Forest forest) {
  node.uses(Op::TreeEnsemble, node.dtype(0));
  return detail::prepare_walk(std::move(forest), node.dtype(0));
}

/// The forest of a classifier or regressor, whose nodes are named by a tree and a number.
class NamedNodes {
 public:
  explicit NamedNodes(const NodePlan& node)
      : node_(node),
        modes_(node.required<std::vector<std::string>>("nodes_modes")),
        columns_(node, modes_.size()),
        trees_(columns_.integers("nodes_treeids")),
        numbers_(columns_.integers("nodes_nodeids")) {
    std::int64_t branches = 0;
    for (std::size_t row = 0; row < modes_.size(); ++row) {
      const bool is_leaf = modes_[row] == "LEAF";
      links_.push_back({is_leaf ? leaves_++ : branches++, is_leaf});
      rows_.push_back({{trees_[row], numbers_[row]}, row});
    }
    if (!std::ranges::is_sorted(rows_, {}, &Row::name)) std::ranges::sort(rows_, {}, &Row::name);
    if (const auto twin = std::ranges::adjacent_find(rows_, {}, &Row::name); twin != rows_.end())
      malformed("tree {} has node {} twice", twin->name.first, twin->name.second);
  }

  /// `prefix` begins the names of the attributes that hold the votes.
  Forest forest(const std::string& prefix) const {
    Forest forest;
    forest.leaves = leaves_;
    add_roots(forest, add_branches(forest));
    add_votes(forest, prefix);
    return forest;
  }

 private:
  struct Row {
    /// The tree and the number.
    std::pair<std::int64_t, std::int64_t> name;
    std::size_t position;
  };

  static Forest::Test test_of(std::string_view mode) {
    constexpr std::array<std::string_view, 6> modes{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                    "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    const auto* found = std::ranges::find(modes, mode);
    if (found == modes.end()) malformed("nodes_modes cannot hold {}", detail::quoted(mode));
    return static_cast<Forest::Test>(found - modes.begin());
  }

  /// Exporters number the nodes of a tree in order, so any other row of it leads to this one.
  std::size_t row_of(std::int64_t tree, std::int64_t number, std::size_t near) const {
    const std::size_t guess = near + number - numbers_[near];
    if (guess < trees_.size() && trees_[guess] == tree && numbers_[guess] == number) return guess;
    const std::pair name(tree, number);
    const auto found = std::ranges::lower_bound(rows_, name, {}, &Row::name);
    if (found == rows_.end() || found->name != name)
      malformed("tree {} has no node {}", tree, number);
    return found->position;
  }

  /// Returns which rows have a parent.
  std::vector<bool> add_branches(Forest& forest) const {
    const Integers features = columns_.integers("nodes_featureids");
    const Integers failed = columns_.integers("nodes_falsenodeids");
    const Integers passed = columns_.integers("nodes_truenodeids");
    const Integers missing = columns_.flags("nodes_missing_value_tracks_true");
    const std::vector<double> thresholds = columns_.reals("nodes_values");
    std::vector<bool> has_parent(links_.size());
    for (std::size_t row = 0; row < links_.size(); ++row) {
      if (links_[row].is_leaf) continue;
      const auto child = [&](const Integers& numbers) {
        const std::size_t found = row_of(trees_[row], numbers[row], row);
        has_parent[found] = true;
        return links_[found];
      };
      forest.branches.push_back({.test = test_of(modes_[row]),
                                 .feature = features[row],
                                 .threshold = thresholds[row],
                                 .missing_passes = missing[row] != 0,
                                 .next = {child(failed), child(passed)}});
    }
    return has_parent;
  }

  void add_roots(Forest& forest, const std::vector<bool>& has_parent) const {
    std::set<std::int64_t> rooted;
    for (std::size_t row = 0; row < links_.size(); ++row) {
      if (!has_parent[row] && rooted.insert(trees_[row]).second)
        forest.roots.push_back(links_[row]);
    }
  }

  void add_votes(Forest& forest, const std::string& prefix) const {
    const Integers targets = node_.integers(prefix + "_ids").value_or(Integers());
    const Columns columns(node_, targets.size());
    const Integers trees = columns.integers(prefix + "_treeids");
    const Integers numbers = columns.integers(prefix + "_nodeids");
    const std::vector<double> weights = columns.reals(prefix + "_weights");
    if (!targets.empty() && links_.empty()) malformed("it has votes, but no node");
    for (std::size_t row = 0, found = 0; row < targets.size(); ++row) {
      found = row_of(trees[row], numbers[row], found);
      const Forest::Link link = links_[found];
      // Old exporters give weights to branches too.
      if (link.is_leaf) forest.votes.push_back({link.index, targets[row], weights[row]});
    }
  }

  const NodePlan& node_;
  std::vector<std::string> modes_;
  Columns columns_;
  Integers trees_;
  Integers numbers_;
  std::vector<Forest::Link> links_;
  /// By their names.
  std::vector<Row> rows_;
  std::int64_t leaves_ = 0;
};

Tensor base_values(const NodePlan& node, std::int64_t targets) {
  Tensor base = real_list(node, "base_values");
  if (base.numel() > 1 && base.numel() != targets)
    malformed("it has {} base values for {} targets", base.numel(), targets);
  return base;
}

Tensor with_base(const Tensor& scores, const Tensor& base) {
  return base.numel() == 0 ? scores : add(scores, base);
}

bool all_votes_are_for(const Forest& forest, std::int64_t target) {
  return !forest.votes.empty() &&
         std::ranges::all_of(forest.votes, [&](const auto& vote) { return vote.target == target; });
}

/// Exporters give a binary classifier one score, that of the second class, and mostly file it under
/// the first. With no negative weight it is a share of 1, and otherwise a margin.
OpKernel plan_tree_classifier(NodePlan& node) {
  const Classes classes(node, "classlabels_int64s");
  Forest forest = NamedNodes(node).forest("class");
  const bool is_folded = classes.count() == 2 && all_votes_are_for(forest, 0);
  const bool is_binary = is_folded || (classes.count() == 2 && all_votes_are_for(forest, 1));
  const bool is_share =
      std::ranges::all_of(forest.votes, [](const auto& vote) { return vote.weight >= 0; });
  forest.targets = is_folded ? 1 : classes.count();
  const Tensor base = base_values(node, classes.count()).slice(0, {.stop = forest.targets});
  classes.give(node, classes.count());
  return [=, walk = walk_for(node, std::move(forest))](const Inputs& inputs,
                                                       std::span<Value> outputs) {
    const Tensor scores = with_base(walk(as_examples(inputs[0]), {}), base);
    // Weights were rounded to f32, so a tie shows only there.
    const Tensor rounded = scores.to(DType::F32);
    const Tensor winners = is_binary
                               ? Classes::winners(rounded.slice(1, {-1}), is_share ? 0.5F : 0.0F)
                               : Classes::winners(rounded);
    classes.write(winners, is_folded ? classes.both_sides(scores, is_share) : scores, outputs);
  };
}

OpKernel plan_tree_regressor(NodePlan& node) {
  using enum Forest::Aggregate;
  Forest forest = NamedNodes(node).forest("target");
  forest.targets = target_count(node, forest);
  forest.aggregate = std::array{
      Sum, Average, Min, Max}[node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Tensor base = base_values(node, forest.targets);
  const PostTransform transform = post_transform_of(node);
  gives_rows(node, DType::F32, forest.targets);
  return single([=, walk = walk_for(node, std::move(forest))](const Inputs& inputs) {
    return transformed(with_base(walk(as_examples(inputs[0]), {}), base), transform);
  });
}

template <class Enum>
Enum numbered(std::string_view name, std::int64_t number, Enum last) {
  if (number < 0 || number > static_cast<std::int64_t>(last))
    malformed("{} cannot be {}", name, number);
  return static_cast<Enum>(number);
}

/// The sets stand in one list, each ended by a NaN, which the last may lack.
void add_members(const NodePlan& node, std::vector<Forest::Branch>& branches) {
  std::vector<double> values;
  if (node.has_attribute("membership_values"))
    values = tensor_attribute(node, "membership_values").to_vector<double>();
  auto next = values.begin();
  for (Forest::Branch& branch : branches) {
    if (branch.test != Forest::Test::Member) continue;
    if (next == values.end()) malformed("membership_values has too few sets");
    const auto end = std::find_if(next, values.end(), [](double item) { return std::isnan(item); });
    branch.members.assign(next, end);
    next = end == values.end() ? end : end + 1;
  }
}

std::vector<Forest::Branch> listed_branches(const NodePlan& node) {
  const Integers modes = tensor_attribute(node, "nodes_modes").to_vector<std::int64_t>();
  const Columns columns(node, modes.size());
  const Integers features = columns.integers("nodes_featureids");
  const Integers failed = columns.integers("nodes_falsenodeids");
  const Integers passed = columns.integers("nodes_truenodeids");
  const Integers failed_is_leaf = columns.integers("nodes_falseleafs");
  const Integers passed_is_leaf = columns.integers("nodes_trueleafs");
  const Integers missing = columns.flags("nodes_missing_value_tracks_true");
  const std::vector<double> thresholds =
      columns.checked("nodes_splits", tensor_attribute(node, "nodes_splits").to_vector<double>());
  std::vector<Forest::Branch> branches;
  for (std::size_t row = 0; row < modes.size(); ++row) {
    branches.push_back({.test = numbered("nodes_modes", modes[row], Forest::Test::Member),
                        .feature = features[row],
                        .threshold = thresholds[row],
                        .missing_passes = missing[row] != 0,
                        .next = {{{failed[row], failed_is_leaf[row] != 0},
                                  {passed[row], passed_is_leaf[row] != 0}}}});
  }
  add_members(node, branches);
  return branches;
}

OpKernel plan_ensemble(NodePlan& node) {
  Forest forest;
  forest.branches = listed_branches(node);
  for (const std::int64_t root : node.required<Integers>("tree_roots"))
    forest.roots.push_back({root, false});
  const std::vector<double> weights = tensor_attribute(node, "leaf_weights").to_vector<double>();
  for (const std::int64_t target : Columns(node, weights.size()).integers("leaf_targetids")) {
    forest.votes.push_back({forest.leaves, target, weights[forest.leaves]});
    ++forest.leaves;
  }
  forest.targets = target_count(node, forest);
  forest.aggregate =
      numbered("aggregate_function", node.integer("aggregate_function", 1), Forest::Aggregate::Max);
  const PostTransform transform =
      numbered("post_transform", node.integer("post_transform", 0), PostTransform::Probit);
  gives_rows(node, node.dtype(0), forest.targets);
  return single([transform, walk = walk_for(node, std::move(forest))](const Inputs& inputs) {
    return transformed(walk(as_examples(inputs[0]), {}), transform, inputs[0].dtype());
  });
}

}  // namespace

extern constexpr Family tree_operators{
    {"ai.onnx.ml.TreeEnsemble",
     5,
     {1},
     takes::floats,
     by_examples<plan_ensemble>,
     also::normalisation | also::f64},
    {"ai.onnx.ml.TreeEnsembleClassifier",
     1,
     {1},
     takes::features,
     by_examples<plan_tree_classifier>,
     also::normalisation | also::f64},
    {"ai.onnx.ml.TreeEnsembleRegressor",
     1,
     {1},
     takes::features,
     by_examples<plan_tree_regressor>,
     also::normalisation | also::f64},
};

}  // namespace tenon::onnx
