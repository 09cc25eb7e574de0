// Support vector machines.
#include <algorithm>

#include "core/integer_math.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/ml/affine.hpp"
#include "onnx/operators/ml/features.hpp"
#include "onnx/operators/ml/scores.hpp"
#include "ops/ml/coupling.hpp"
#include "tenon/ops/activation.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

Tensor list_of_length(const NodePlan& node, std::string_view name, std::int64_t length) {
  Tensor list = float_list(node, name);
  if (list.numel() != length)
    malformed("{} has {} values, and needs {}", name, list.numel(), length);
  return list;
}

/// The kernel function between examples and the support vectors.
class Similarity {
 public:
  Similarity(const NodePlan& node, std::int64_t count)
      : kind_(static_cast<Kind>(node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}))),
        count_(count),
        product_(prepare(node)) {}

  DType dtype() const { return product_.dtype(); }

  /// Gives `decide` the similarities of some examples at a time, so that they stay in the cache.
  Tensor apply(const Tensor& examples, detail::FunctionRef<Tensor(const Tensor&)> decide) const {
    constexpr std::int64_t block_elements = 1 << 17;
    const std::int64_t block = std::max<std::int64_t>(64, block_elements / count_);
    std::vector<Tensor> parts;
    for (std::int64_t first = 0; first == 0 || first < examples.size(0); first += block)
      parts.push_back(decide(of(examples.slice(0, {first, first + block}))));
    return parts.size() == 1 ? parts[0] : concat(parts);
  }

 private:
  enum class Kind : std::uint8_t { Linear, Polynomial, Radial, Sigmoid };

  Affine prepare(const NodePlan& node) {
    const Tensor vectors =
        in_rows(float_list(node, "support_vectors"), count_, "support_vectors").to(DType::F64);
    if (kind_ == Kind::Linear) return {node.dtype(0), vectors};
    std::vector<double> parameters = float_list(node, "kernel_params").to_vector<double>();
    parameters.resize(3);
    gamma_ = parameters[0];
    degree_ = parameters[2];
    if (kind_ != Kind::Radial)
      return {node.dtype(0), mul(vectors, gamma_), Tensor::from({parameters[1]})};
    // A squared distance is taken as |x|^2 - 2xv + |v|^2. Its terms cancel, so they are kept small
    // by centring, and wide.
    centre_ = mean(vectors, 0);
    const Tensor centred = sub(vectors, centre_);
    return {DType::F64, mul(centred, 2 * gamma_), mul(sum(square(centred), 1), -gamma_)};
  }

  Tensor of(const Tensor& x) const {
    if (kind_ == Kind::Linear) return product_(x);
    if (kind_ == Kind::Polynomial) return pow(product_(x), degree_);
    if (kind_ == Kind::Sigmoid) return tanh(product_(x));
    expect_features(x, centre_.numel());
    const Tensor centred = sub(x, centre_);
    return exp(sub(product_(centred), mul(sum(square(centred), 1, {.keepdims = true}), gamma_)));
  }

  Kind kind_;
  std::int64_t count_;
  double gamma_ = 0;
  double degree_ = 0;
  Tensor centre_;
  Affine product_;
};

/// A machine for each pair of classes, on the support vectors of those two.
class Tournament {
 public:
  Tournament(const NodePlan& node, const std::vector<std::int64_t>& vector_counts,
             std::int64_t total)
      : classes_(std::ssize(vector_counts)),
        similarity_(node, total),
        rho_(list_of_length(node, "rho", classes_ * (classes_ - 1) / 2)) {
    const Tensor coefficients =
        list_of_length(node, "coefficients", (classes_ - 1) * total).reshape({classes_ - 1, total});
    std::int64_t first = 0;
    for (const std::int64_t count : vector_counts) {
      const Slice own{first, first + count};
      sides_.push_back({own, Affine(similarity_.dtype(), coefficients.slice(1, own))});
      first += count;
    }
    index_pairs();
  }

  std::int64_t pair_count() const { return rho_.numel(); }

  /// For each pair, a score that is positive if its first class wins.
  Tensor scores(const Tensor& examples) const {
    return similarity_.apply(examples, [&](const Tensor& similarities) {
      std::vector<Tensor> parts;
      parts.reserve(sides_.size());
      for (const Side& side : sides_)
        parts.push_back(side.weigh(similarities.slice(1, side.vectors)));
      const Tensor halves = concat(parts, 1);
      return add(add(take(halves, first_halves_, 1), take(halves, second_halves_, 1)), rho_);
    });
  }

  /// The class that wins the most pairs.
  Tensor winners(const Tensor& scores) const {
    const Tensor wins = equal(take(greater(scores, 0), pairs_of_class_, 1), is_first_);
    return argmax(sum(wins, 2), 1);
  }

 private:
  /// What the vectors of one class add to its score against each of the others.
  struct Side {
    Slice vectors;
    Affine weigh;
  };

  void index_pairs() {
    std::vector<std::int64_t> first_halves(pair_count());
    std::vector<std::int64_t> second_halves(pair_count());
    std::vector<std::int64_t> pairs;
    std::vector<bool> is_first;
    for (std::int64_t own = 0; own < classes_; ++own) {
      for (std::int64_t other = 0; other < classes_; ++other) {
        if (other == own) continue;
        const std::int64_t pair = detail::pair_index(own, other, classes_);
        (own < other ? first_halves : second_halves)[pair] = std::ssize(pairs);
        pairs.push_back(pair);
        is_first.push_back(own < other);
      }
    }
    first_halves_ = Tensor::from(first_halves);
    second_halves_ = Tensor::from(second_halves);
    pairs_of_class_ = Tensor::from(pairs, {classes_, classes_ - 1});
    is_first_ = Tensor::from(is_first, {classes_, classes_ - 1});
  }

  std::int64_t classes_;
  Similarity similarity_;
  Tensor rho_;
  std::vector<Side> sides_;
  /// For each pair, where the results of the sides have its two terms.
  Tensor first_halves_;
  Tensor second_halves_;
  Tensor pairs_of_class_;
  Tensor is_first_;
};

/// Without support vectors, the coefficients weigh the features themselves.
Affine plain_model(const NodePlan& node, std::int64_t outputs) {
  const Tensor rho = float_list(node, "rho");
  return {node.dtype(0), in_rows(float_list(node, "coefficients"), outputs, "coefficients"),
          rho.slice(0, {.stop = 1})};
}

OpKernel plan_plain_classifier(NodePlan& node, const Classes& classes) {
  classes.give(node, classes.count());
  return [classes, model = plain_model(node, classes.count())](const Inputs& inputs,
                                                               std::span<Value> outputs) {
    const Tensor scores = model(as_examples(inputs[0]));
    classes.write(Classes::winners(scores), scores, outputs);
  };
}

OpKernel plan_tournament(NodePlan& node, const Classes& classes, const Tournament& tournament) {
  const Tensor slopes = float_list(node, "prob_a");
  const bool is_calibrated = slopes.numel() != 0;
  if (is_calibrated) list_of_length(node, "prob_a", tournament.pair_count());
  const Tensor offsets = list_of_length(node, "prob_b", slopes.numel());
  if (is_calibrated) node.uses(Op::PairwiseCoupling, DType::F64);
  const bool is_binary = classes.count() == 2;
  classes.give(node, is_calibrated || is_binary ? classes.count() : tournament.pair_count());
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    Tensor scores = tournament.scores(as_examples(inputs[0]));
    const Tensor winners = tournament.winners(scores);
    if (is_calibrated) {
      constexpr double least = 1e-7;
      const Tensor shares = sigmoid(neg(add(mul(scores, slopes), offsets)));
      scores = detail::couple(clamp(shares, least, 1 - least), classes.count());
    } else if (is_binary) {
      scores = classes.both_sides(scores, false);
    }
    classes.write(winners, scores, outputs);
  };
}

OpKernel plan_svm_classifier(NodePlan& node) {
  node.uses(Op::DotGeneral, node.dtype(0));
  const Classes classes(node, "classlabels_ints");
  const auto counts = node.integers("vectors_per_class").value_or(std::vector<std::int64_t>());
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0) malformed("vectors_per_class cannot hold {}", count);
    total = detail::checked_add(total, count);
  }
  if (total == 0) return plan_plain_classifier(node, classes);
  if (std::ssize(counts) != classes.count() || classes.count() < 2) {
    malformed("it needs support vectors for two classes or more, and has them for {} of {}",
              counts.size(), classes.count());
  }
  return plan_tournament(node, classes, Tournament(node, counts, total));
}

std::function<Tensor(const Tensor&)> regression_of(const NodePlan& node) {
  const std::int64_t count = node.integer("n_supports", 0);
  if (count == 0) return plain_model(node, 1);
  const Similarity similarity(node, count);
  const Affine weigh(similarity.dtype(), list_of_length(node, "coefficients", count).unsqueeze(0),
                     list_of_length(node, "rho", 1));
  return [=](const Tensor& examples) {
    return similarity.apply(examples, [&](const Tensor& block) { return weigh(block); });
  };
}

OpKernel plan_svm_regressor(NodePlan& node) {
  node.uses(Op::DotGeneral, node.dtype(0));
  gives_rows(node, DType::F32, 1);
  const bool is_one_class = node.integer("one_class", 0) != 0;
  const PostTransform transform = post_transform_of(node);
  return single([=, regression = regression_of(node)](const Inputs& inputs) {
    const Tensor scores = regression(as_examples(inputs[0]));
    if (is_one_class) return where(greater(scores, 0), 1.0F, -1.0F).to(DType::F32);
    return transformed(scores, transform);
  });
}

}  // namespace

extern constexpr Family svm_operators{
    {"ai.onnx.ml.SVMClassifier",
     1,
     {1},
     takes::features,
     by_examples<plan_svm_classifier>,
     also::normalisation | also::products | also::f32 | also::f64},
    {"ai.onnx.ml.SVMRegressor",
     1,
     {1},
     takes::features,
     by_examples<plan_svm_regressor>,
     also::normalisation | also::products | also::f32 | also::f64},
};

}  // namespace tenon::onnx
