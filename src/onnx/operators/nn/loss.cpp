// Losses of classifiers. Scores are [batch, classes, ...], and labels lack the axis of the classes.
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

void check_shapes(const Inputs& inputs) {
  Shape expected = inputs[0].shape();
  if (expected.size() < 2) reject("its scores must be [batch, classes, ...], not {}", expected);
  expected.erase(1);
  expect_shape("its labels", inputs[1].shape(), expected);
  expect_shape("its weights", inputs.optional(2), {inputs[0].size(1)});
}

void check_labels(const Tensor& labels, std::int64_t classes) {
  if (!any(add(less(labels, 0), greater_equal(labels, classes))).item<bool>()) return;
  const auto least = min(labels).item<std::int64_t>();
  reject("the label {} is out of range for {} classes",
         least < 0 ? least : max(labels).item<std::int64_t>(), classes);
}

Sizes shape_of_labels(const NodePlan& node) {
  if (!node.type(0).shape) return node.shape(1);
  Sizes shape = node.shape(0);
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(node.axis(0, 1)));
  const Sizes labels = node.type(1).shape.value_or(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = unify(shape[axis], labels.at(axis));
  }
  return shape;
}

/// The weighted negative log-likelihood of the labels.
class Loss {
 public:
  /// Gives the first output.
  explicit Loss(NodePlan& node)
      : dtype_(node.uses(Op::Gather, node.dtype(0))),
        reduction_(static_cast<Reduction>(node.choice("reduction", {"mean", "sum", "none"}))),
        ignored_label_(node.attribute<std::int64_t>("ignore_index")) {
    if (!dtypes::integers.contains(node.dtype(1))) {
      detail::malformed("its labels must be integers, not {}", node.dtype(1));
    }
    expect_dtype(node, 2, "its weights", dtype_);
    node.gives(dtype_,
               [&] { return reduction_ == Reduction::None ? shape_of_labels(node) : Sizes(); });
  }

  /// `logarithms_of` gives the log-probabilities of a tile of the scores.
  Tensor operator()(const Inputs& inputs,
                    detail::FunctionRef<Tensor(TileCut)> logarithms_of) const {
    const DType wide = working_dtype(dtype_);
    const bool reduces = reduction_ != Reduction::None;
    Tiling tiling = Tiling::around(inputs[0], 1, 2);
    const auto labels_of = [&](TileCut cut) {
      const Tensor given = cut(inputs[1].unsqueeze(1)).to(DType::I64);
      const Tensor counts = ignored_label_ ? not_equal(given, *ignored_label_)
                                           : full({}, true).broadcast_to(given.shape());
      return std::pair(where(counts, given, 0), counts);
    };
    std::vector<Tensor> extremes;
    for_each_tile(inputs[0].shape(), tiling, [&](TileCut cut) {
      const Tensor labels = labels_of(cut).first;
      if (labels.numel() != 0) extremes.insert(extremes.end(), {min(labels), max(labels)});
    });
    if (!extremes.empty()) check_labels(stack(extremes), inputs[0].size(1));
    Tensor total = reduces ? zeros({}, wide) : empty(inputs[1].shape(), dtype_);
    Tensor total_weight = zeros({}, wide);
    for_each_tile(inputs[0].shape(), tiling, [&](TileCut cut) {
      const auto [labels, counts] = labels_of(cut);
      const Tensor weights = inputs.has(2) ? take(inputs[2], labels, 0).to(wide) : ones({}, wide);
      // An ignored element may be infinite, so a weight of 0 would not do.
      const Tensor loss =
          where(counts, mul(gather(logarithms_of(cut), labels, 1), neg(weights)), 0);
      if (reduces) total = add(total, sum(loss));
      if (!reduces) copy(loss, into(cut(total.unsqueeze(1))));
      if (reduction_ == Reduction::Mean)
        total_weight = add(total_weight, sum(where(counts, weights, 0)));
    });
    return (reduction_ == Reduction::Mean ? tenon::div(total, total_weight) : total).to(dtype_);
  }

 private:
  enum class Reduction : std::uint8_t { Mean, Sum, None };

  DType dtype_;
  Reduction reduction_;
  std::optional<std::int64_t> ignored_label_;
};

OpKernel plan_likelihood(NodePlan& node) {
  return single([loss = Loss(node)](const Inputs& inputs) {
    check_shapes(inputs);
    return loss(inputs, [&](TileCut cut) { return cut(inputs[0]); });
  });
}

OpKernel plan_cross_entropy(NodePlan& node) {
  const Loss loss(node);
  const DType dtype = node.dtype(0);
  const DType wide = node.widens(dtype);
  node.gives_like(dtype, 0);
  const bool gives_probabilities = node.has_output(1);
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    check_shapes(inputs);
    if (gives_probabilities) outputs[1] = empty(inputs[0].shape(), dtype);
    outputs[0] = loss(inputs, [&](TileCut cut) {
      Tensor logarithms = log_softmax(widen(cut(inputs[0]), wide), 1);
      if (gives_probabilities) copy(logarithms, into(cut(outputs[1].tensor())));
      return logarithms;
    });
  };
}

}  // namespace

extern constexpr Family loss_operators{
    {"NegativeLogLikelihoodLoss", 12, {2, 3}, takes::floats, plan_likelihood},
    {"SoftmaxCrossEntropyLoss", 12, {2, 3}, takes::floats, plan_cross_entropy, also::normalisation},
};

}  // namespace tenon::onnx
