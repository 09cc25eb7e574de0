#include "onnx/operators/attention/heads.hpp"

#include <cmath>

#include "onnx/operators/framework/layer_operands.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

/// Masks the scores that `visible` does not allow, in a mask or among the scores themselves.
Tensor masked(const Tensor& x, const Tensor& visible) {
  return is_bool(x.dtype()) ? mul(x, visible) : where(visible, x, masked_score);
}

/// Where each query lies among the keys, as a column.
Tensor query_positions(const AttentionCall& call) {
  const Tensor positions =
      add(arange(call.heads.query.size(2)), call.options.causal_offset).unsqueeze(1);
  return call.extras.offsets ? add(positions, *call.extras.offsets) : positions;
}

}  // namespace

std::int64_t head_count(const NodePlan& node, std::string_view name) {
  const std::int64_t count = node.integer(name, 0);
  if (count < 0) detail::malformed("{} cannot be {}", name, count);
  return count;
}

float softcap_of(const NodePlan& node) {
  const float softcap = std::max(node.real("softcap", 0), 0.0F);
  if (!std::isfinite(softcap)) detail::malformed("softcap cannot be {}", softcap);
  return softcap;
}

void expect_past(std::string_view name, const Tensor& past, const Tensor& fresh) {
  expect_rank(name, past.shape(), fresh.shape().size());
  Shape expected = fresh.shape();
  expected[expected.size() - 2] = past.size(-2);
  expect_shape(name, past.shape(), expected);
}

Tensor split_heads(std::string_view name, const Tensor& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3) reject("{} must have 3 or 4 axes, but has the shape {}", name, x.shape());
  if (heads == 0) reject("{} has 3 axes, so an attribute must give its number of heads", name);
  if (x.size(2) % heads != 0)
    reject("{} has the shape {}, which does not split into {} heads", name, x.shape(), heads);
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).transpose(1, 2);
}

Sizes split_heads(const NodePlan& node, std::size_t input, std::int64_t heads) {
  Sizes sizes = node.type(input).shape.value_or(Sizes());
  if (sizes.size() == 4) return sizes;
  if (sizes.size() != 3 || heads == 0) return Sizes(4);
  return {sizes[0], heads, sizes[1], sizes[2] / heads};
}

Tensor merge_heads(const Tensor& x) {
  std::int64_t width = 0;
  // An empty tensor puts no bound on its other sizes.
  if (__builtin_mul_overflow(x.size(1), x.size(3), &width))
    reject("the heads of {} are too large to merge", x.shape());
  return x.transpose(1, 2).reshape({x.size(0), x.size(2), width});
}

Sizes merge_heads(const Sizes& sizes) {
  return {sizes[0], sizes[2], sizes[1] * sizes[3]};
}

Tensor empty_heads(const Shape& shape, DType dtype, bool for_merging) {
  if (!for_merging) return empty(shape, dtype);
  return empty({shape[0], shape[2], shape[1], shape[3]}, dtype).transpose(1, 2);
}

void Heads::check() const {
  const bool has_groups = key.size(1) == 0 ? query.size(1) == 0 : query.size(1) % key.size(1) == 0;
  const bool key_fits = key.size(0) == query.size(0) && key.size(3) == query.size(3);
  const bool value_fits =
      std::ranges::equal(std::span(key.shape()).first(3), std::span(value.shape()).first(3));
  if (has_groups && key_fits && value_fits) return;
  reject(
      "the query {}, key {} and value {} are not [batch, heads, queries, features], "
      "[batch, key heads, keys, features] and [batch, key heads, keys, value features], with heads "
      "a multiple of key heads",
      query.shape(), key.shape(), value.shape());
}

Tensor Heads::grouped(const Tensor& x) const {
  const std::int64_t group = x.size(1) / std::max<std::int64_t>(key.size(1), 1);
  return x.reshape({x.size(0), key.size(1), group, x.size(2), x.size(3)});
}

double Heads::usual_scale() const {
  return 1 / std::sqrt(std::max(static_cast<double>(query.size(3)), 1.0));
}

Tensor AttentionCall::run(const Output& out) const {
  return detail::extended_attention({heads.query, heads.key, heads.value}, options, extras, out);
}

Tensor AttentionCall::scores(ScoreStage stage) const {
  const Shape shape = heads.result_shape(heads.key.size(2));
  const DType dtype = working_dtype(heads.query.dtype());
  // A product that adds to its output is taken in the dtype of that.
  const bool is_narrow = dtype != heads.query.dtype();
  Tensor all = is_narrow ? zeros(shape, dtype) : empty(shape, dtype);
  dot_general(heads.grouped(heads.query), heads.key, {4, 3, {0, 1}, {0, 1}},
              {.alpha = options.scale.value_or(heads.usual_scale()), .beta = is_narrow ? 1 : 0},
              into(heads.grouped(all)));
  if (stage == ScoreStage::Scaled || all.numel() == 0) return all;
  if (options.softcap != 0) all = mul(tanh(div(all, options.softcap)), options.softcap);
  if (stage == ScoreStage::Capped) return all;
  if (const std::optional<Tensor>& mask = options.mask)
    all = is_bool(mask->dtype()) ? masked(all, *mask) : add(all, *mask);
  const Tensor keys = arange(all.size(3));
  if (extras.lengths) all = masked(all, less(keys, *extras.lengths));
  if (options.causal) all = masked(all, less_equal(keys, query_positions(*this)));
  return stage == ScoreStage::Masked ? all : probabilities(all);
}

void AttentionCall::mask_outside(std::optional<std::int64_t> before,
                                 std::optional<std::int64_t> after) {
  if (!before && !after) return;
  const auto keep = [&](const Tensor& visible) {
    options.mask = options.mask ? masked(*options.mask, visible) : visible;
  };
  const Tensor ahead = sub(arange(heads.key.size(2)), query_positions(*this));
  if (before) keep(greater_equal(ahead, -*before));
  if (after) keep(less_equal(ahead, *after));
}

Tensor probabilities(const Tensor& scores) {
  if (scores.numel() == 0) return scores;
  return where(equal(max(scores, -1).unsqueeze(-1), masked_score), 0, softmax(scores));
}

}  // namespace tenon::onnx
