// The heads of GroupQueryAttention and SparseAttention. Their first inputs are a query, a key and a
// value, or all three packed in the first, and their outputs are a result and two caches.
#pragma once

#include "onnx/operators/microsoft/attention_operands.hpp"

namespace tenon::onnx {

class GroupedHeads {
 public:
  explicit GroupedHeads(const NodePlan& node)
      : heads_(required_heads(node, "num_heads")),
        key_heads_(required_heads(node, "kv_num_heads")) {
    if (heads_ % key_heads_ != 0) {
      detail::malformed("num_heads, {}, must be a multiple of kv_num_heads, {}", heads_,
                        key_heads_);
    }
    expect_both_or_neither(node, Key, "key and value");
  }

  std::int64_t count() const { return heads_; }

  void give_outputs(NodePlan& node, DType dtype) const {
    const Sizes query = split_heads(node, Query, heads_in_query(!node.has_input(Key)));
    node.gives(dtype, [&] { return Sizes{query[0], query[2], query[3] * heads_}; });
    for (int cache = 0; cache < 2; ++cache)
      node.gives(dtype, [&] { return Sizes{query[0], key_heads_, Size(), query[3]}; });
  }

  /// The key and the value have the tokens of the query, or none.
  Heads read(const Inputs& inputs) const {
    expect_rank("query", inputs[Query].shape(), 3);
    const Tensor query = split_heads("query", inputs[Query], heads_in_query(!inputs.has(Key)));
    if (!inputs.has(Key)) {
      const std::int64_t values = heads_ + key_heads_;
      return {query.slice(1, {0, heads_}), query.slice(1, {heads_, values}),
              query.slice(1, {.start = values})};
    }
    expect_rank("key", inputs[Key].shape(), 3);
    const std::int64_t tokens = inputs[Key].size(1) == 0 ? 0 : query.size(2);
    expect_shape("key", inputs[Key].shape(), {query.size(0), tokens, key_heads_ * query.size(3)});
    expect_shape("value", inputs[Values].shape(), inputs[Key].shape());
    return {query, split_heads("key", inputs[Key], key_heads_),
            split_heads("value", inputs[Values], key_heads_)};
  }

 private:
  enum Input : std::uint8_t { Query, Key, Values };

  std::int64_t heads_in_query(bool is_packed) const {
    return is_packed ? heads_ + (2 * key_heads_) : heads_;
  }

  std::int64_t heads_;
  std::int64_t key_heads_;
};

}  // namespace tenon::onnx
