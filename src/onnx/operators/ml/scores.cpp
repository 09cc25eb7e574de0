#include "onnx/operators/ml/scores.hpp"

#include <numbers>

#include "onnx/operators/ml/features.hpp"
#include "tenon/ops/activation.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

/// Scores that are zero but for rounding take no part, and stay zero.
Tensor softmax_without_zeros(const Tensor& scores) {
  const Tensor is_zero = less_equal(abs(scores), 1e-7);
  const Tensor shares = softmax(where(is_zero, -std::numeric_limits<double>::infinity(), scores));
  return where(is_zero, 0, shares);
}

/// By Winitzki's approximation of the inverse error function. It is good to about 2e-3, but it is
/// what both ONNX Runtime and ONNX's reference compute.
Tensor probit(const Tensor& shares) {
  constexpr double shape = 0.147;
  const Tensor centred = sub(mul(shares.to(DType::F64), 2), 1);
  const Tensor logarithm = log1p(neg(square(centred)));
  const Tensor middle = add(mul(logarithm, 0.5), 2 / (std::numbers::pi * shape));
  const Tensor root = sqrt(sub(square(middle), div(logarithm, shape)));
  return copysign(sqrt(mul(sub(root, middle), 2)), centred);
}

}  // namespace

PostTransform post_transform_of(const NodePlan& node) {
  return static_cast<PostTransform>(
      node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Tensor transformed(const Tensor& scores, PostTransform transform, DType dtype) {
  switch (transform) {
    case PostTransform::Softmax: return softmax(scores).to(dtype);
    case PostTransform::Logistic: return sigmoid(scores).to(dtype);
    case PostTransform::SoftmaxZero: return softmax_without_zeros(scores).to(dtype);
    case PostTransform::Probit: return probit(scores).to(dtype);
    default: return scores.to(dtype);
  }
}

Classes::Classes(const NodePlan& node, std::string_view integer_labels)
    : labels_(node, {.integers = integer_labels, .strings = "classlabels_strings"}),
      count_(labels_.size()),
      transform_(post_transform_of(node)) {
  if (count_ == 0) detail::malformed("it has no class label");
  if (count_ > 1) return;
  // A lone class is set against the label 0.
  const Entries other = labels_.element().is_string ? Entries(std::vector<std::string>{"0"})
                                                    : Entries(zeros({1}, DType::I64));
  labels_ = other.followed_by(labels_);
}

void Classes::give(NodePlan& node, std::int64_t columns) const {
  node.gives(labels_.element(), [&] { return Sizes{example_count(node)}; });
  gives_rows(node, DType::F32, columns);
}

Tensor Classes::winners(const Tensor& scores, float threshold) {
  if (scores.size(1) > 1) return argmax(scores, 1);
  return greater(scores.select(1, 0), threshold).to(DType::I64);
}

Tensor Classes::both_sides(const Tensor& score, bool is_share) const {
  const bool complements =
      transform_ == PostTransform::Probit || (is_share && transform_ == PostTransform::None);
  return concat({complements ? sub(1, score) : neg(score), score}, 1);
}

void Classes::write(const Tensor& winners, const Tensor& scores, std::span<Value> outputs) const {
  outputs[0] = labels_.at(winners);
  if (outputs.size() > 1) outputs[1] = transformed(scores, transform_);
}

}  // namespace tenon::onnx
