#include "onnx/fusion/fused_attention.hpp"

#include <cmath>

#include "core/axes.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/nn/attention.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

Shape heads_of(const Shape& shape) {
  return std::span(shape).first(shape.size() - 2);
}

/// A matrix of the shape that `like` ends in, for each head.
Shape stacked(Shape heads, const Shape& like) {
  heads.push_back(like[like.size() - 2]);
  heads.push_back(like.back());
  return heads;
}

/// The matrices of `x`, which broadcast to the heads `from`, with those heads reshaped.
Tensor regrouped(const Tensor& x, const Shape& from, const Shape& to) {
  return x.broadcast_to(stacked(from, x.shape())).reshape(stacked(to, x.shape()));
}

/// Without the repeats of a broadcast view, so that arithmetic on a mask does not repeat either.
Tensor compact(Tensor x) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.strides()[axis] == 0) x = x.slice(axis, {0, 1});
  }
  while (x.rank() < 2) x = x.unsqueeze(0);
  return x;
}

/// All that the stages do to the scores, as one scale, one select_mask and one mask. Each call
/// takes a stage, and says whether it could.
class Scores {
 public:
  Scores(const Operands& operands, const Shape& start)
      : shape(start), heads(heads_of(start)), operands_(operands), first_(start) {}

  bool operator()(const FusedAttention::Scale& stage) {
    const Tensor& factor = operands_[stage.factor];
    if (factor.numel() != 1 || factor.rank() > std::ssize(shape)) return false;
    const auto given = factor.item<double>();
    const double number = stage.divides ? 1 / given : given;
    scale *= number;
    if (mask) mask = mul(*mask, number);
    // Otherwise the products might leave the range of f32 where the nodes' do not.
    return std::abs(scale) > 0x1p-24 && std::abs(scale) < 0x1p24;
  }

  bool operator()(const FusedAttention::Bias& stage) {
    if (!makes_room_for(operands_[stage.term])) return false;
    const Tensor term = compact(operands_[stage.term]);
    mask = mask ? add(*mask, term) : term;
    return true;
  }

  bool operator()(const FusedAttention::SelectMask& stage) {
    if (!makes_room_for(operands_[stage.condition])) return false;
    const Tensor condition = compact(operands_[stage.condition]);
    const Tensor shows = stage.hides_if_true ? logical_not(condition) : condition;
    visible = visible ? logical_and(*visible, shows) : shows;
    mask = where(shows, mask.value_or(uniform(0)), stage.fill);
    return true;
  }

  bool operator()(const Member& reshape) {
    shape = operands_.shape_after({&reshape, 1}, shape);
    return !shape.empty() && shape.back() == first_.back();
  }

  /// Whether the scores are now the matrices that they began as, however the heads are grouped.
  bool are_matrices() const {
    return shape.size() >= 2 && stacked({}, shape) == stacked({}, first_);
  }

  Shape shape;
  /// Those that the mask broadcasts to.
  Shape heads;
  double scale = 1;
  std::optional<Tensor> mask;
  /// Where no select_mask hides the product.
  std::optional<Tensor> visible;

 private:
  bool makes_room_for(const Tensor& term) {
    if (!are_matrices() || !broadcasts_to(term.shape(), shape)) return false;
    if (mask) mask = compact(regrouped(*mask, heads, heads_of(shape)));
    if (visible) visible = compact(regrouped(*visible, heads, heads_of(shape)));
    heads = heads_of(shape);
    return true;
  }

  const Operands& operands_;
  Shape first_;
};

/// Gives the queries that see no key what the graph does, where that is not the kernel's NaN.
Tensor mend_masked_rows(const FusedAttention& attention, const Scores& scores, const Tensor& values,
                        const Tensor& result) {
  if (!attention.zeroes_masked && !attention.zeroes_nan) return result;
  // Weights of 0 still let a NaN or an infinity among the values show.
  const Expression nothing = Expression(vector_norm(values, -2, {HUGE_VAL, true})) * 0;
  Expression mended(result);
  if (attention.zeroes_masked)
    mended = where(Expression(any(*scores.visible, -1, {.keepdims = true})), mended, nothing);
  if (attention.zeroes_nan) mended = where(isnan(mended), nothing, mended);
  return mended.evaluate(result.dtype());
}

}  // namespace

std::optional<Tensor> FusedAttention::operator()(const Operands& operands) const {
  const Tensor& left = operands[query];
  const Tensor& middle = operands[keys];
  const Tensor& right = operands[values];
  for (const Tensor* operand : {&left, &middle, &right}) {
    if (operand->rank() < 2 || operand->numel() == 0) return std::nullopt;
  }
  Shape first = heads_of(left.shape());
  if (left.size(-1) != middle.size(-2) || middle.size(-1) != right.size(-2) ||
      !detail::broadcast_with(first, heads_of(middle.shape())))
    return std::nullopt;
  Scores scores(operands, stacked(first, {left.size(-2), middle.size(-1)}));
  for (const Stage& stage : stages) {
    if (!std::visit(scores, stage)) return std::nullopt;
  }
  if (!scores.are_matrices()) return std::nullopt;
  const Shape last = heads_of(scores.shape);
  if (!broadcasts_to(heads_of(right.shape()), last)) return std::nullopt;

  const Tensor stacked_values = regrouped(right, last, scores.heads);
  const Tensor result = detail::extended_attention(
      {regrouped(left, first, scores.heads),
       regrouped(middle, first, scores.heads).transpose(-2, -1), stacked_values},
      {.mask = scores.mask, .scale = scores.scale},
      {.masked_row_gives_nan = true,
       .select_mask = scores.visible,
       .zeroes_masked = zeroes_masked});
  const Tensor mended = mend_masked_rows(*this, scores, stacked_values, result);
  return mended.reshape(stacked(last, mended.shape()));
}

}  // namespace tenon::onnx
