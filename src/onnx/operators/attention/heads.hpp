// What all forms of attention share. Their tensors have two layouts: [batch, heads, tokens,
// features], and the merged one, [batch, tokens, heads * features].
#pragma once

#include "onnx/operators/framework/node_plan.hpp"
#include "ops/nn/attention.hpp"

namespace tenon::onnx {

/// An attribute that counts heads; 0 if the node lacks it.
std::int64_t head_count(const NodePlan& node, std::string_view name);

/// The attribute "softcap"; 0 for none.
float softcap_of(const NodePlan& node);
/// Throws unless the past is [batch, heads, tokens, features] as the new tokens are, but for their
/// number. Both may have one more axis in front.
void expect_past(std::string_view name, const Tensor& past, const Tensor& fresh);

/// A view in the first layout, of a tensor in either. Only a merged one needs `heads`.
Tensor split_heads(std::string_view name, const Tensor& x, std::int64_t heads);
/// The same for a shape rule, with unknown sizes if the rank is neither.
Sizes split_heads(const NodePlan& node, std::size_t input, std::int64_t heads);

/// From the first layout to the merged one.
Tensor merge_heads(const Tensor& x);
Sizes merge_heads(const Sizes& sizes);

/// A new tensor in the first layout, whose heads merge without a copy if `for_merging`.
Tensor empty_heads(const Shape& shape, DType dtype, bool for_merging);

/// The operands of any kind of attention, in the first layout.
struct Heads {
  /// Throws unless their shapes fit each other.
  void check() const;
  /// A view of a tensor that has the query's heads as [batch, key heads, group, ...].
  Tensor grouped(const Tensor& x) const;
  /// `1 / sqrt(features)`
  double usual_scale() const;
  /// [batch, heads, queries, columns]
  Shape result_shape(std::int64_t columns) const {
    return {query.size(0), query.size(1), query.size(2), columns};
  }

  Tensor query;
  Tensor key;
  Tensor value;
};

/// How far along the scores are.
enum class ScoreStage : std::uint8_t { Scaled, Capped, Masked, Normalised };

/// One attention, as each operator and the fusion describe it.
struct AttentionCall {
  /// In one pass, which never holds all the scores.
  Tensor run(const Output& out = {}) const;
  /// [batch, heads, queries, keys], in the working dtype, for a model that gets to see them. Of the
  /// extras, only the lengths and offsets count.
  Tensor scores(ScoreStage stage) const;
  /// Also masks the keys that lie more than so far before or after a query.
  void mask_outside(std::optional<std::int64_t> before, std::optional<std::int64_t> after);

  Heads heads;
  AttentionOptions options = {};
  detail::AttentionExtras extras = {};
};

/// The softmax. A fully masked row gives zeros, as it does in the one-pass kernel.
Tensor probabilities(const Tensor& scores);

inline constexpr float masked_score = -std::numeric_limits<float>::infinity();

}  // namespace tenon::onnx
