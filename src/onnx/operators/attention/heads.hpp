// The two layouts of attention: [batch, heads, tokens, features], and the merged one,
// [batch, tokens, heads * features].
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

/// An attribute that counts heads; 0 if the node lacks it.
std::int64_t head_count(const NodePlan& node, std::string_view name);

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
  /// [batch, heads, queries, keys], in the working dtype.
  Tensor scaled_scores(std::optional<double> scale) const;

  Tensor query;
  Tensor key;
  Tensor value;
};

}  // namespace tenon::onnx
