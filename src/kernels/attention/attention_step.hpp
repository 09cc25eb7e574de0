// What the two steps of attention share. Both pass the keys by their queries one block at a time:
// they take the dot products, turn those into weights, and add up the weighted values.
#pragma once

#include "kernels/attention/attention.hpp"

namespace tenon::kernels {

/// One matrix of each operand, and which keys its queries see.
struct AttentionHead {
  const std::byte* query;
  const std::byte* key;
  const std::byte* value;
  /// Null where the attention has none.
  const std::byte* mask;
  const std::byte* select_mask;
  const std::byte* sinks;
  std::byte* output;
  /// The keys that may be read.
  int64_t length;
  /// The end of the keys that the first query would see, if there were so many.
  int64_t first_end;
};

class AttentionStep : public Step {
 public:
  double operations() const override;

 protected:
  /// The keys that a block of rows sees.
  struct VisibleKeys {
    Range to_any;
    Range to_all;
  };

  explicit AttentionStep(Attention attention) : attention_(std::move(attention)) {}

  const Attention& attention() const { return attention_; }
  int64_t head_count() const { return attention_.output.batch.size(); }
  int64_t key_count() const { return attention_.key.rows.size(); }
  int64_t feature_count() const { return attention_.query.columns.size(); }
  Region whole() const {
    return {{0, attention_.output.rows.size()}, {0, attention_.output.columns.size()}};
  }

  AttentionHead head_at(const Frame& frame, int64_t batch) const;
  Range visible_to_row(const AttentionHead& head, int64_t row) const {
    return visible_to_query(head, row % attention_.queries);
  }
  VisibleKeys visible_to_rows(const AttentionHead& head, const Range& rows) const;
  /// The keys that any query of any head sees.
  Range visible_at_all(const Frame& frame) const;

 private:
  Range visible_to_query(const AttentionHead& head, int64_t query) const;

  Attention attention_;
};

/// The indices in both. If there are none, it is empty.
inline Range overlap(const Range& one, const Range& other) {
  const int64_t first = std::max(one.first, other.first);
  return {first, std::max<int64_t>(std::min(one.end(), other.end()) - first, 0)};
}

/// For a few queries, in f32. Its vectors run along the keys, which it reads where they lie.
StepPointer prepare_decode_attention(const Attention& attention);
/// For the rest. Its vectors run along the queries.
StepPointer prepare_prefill_attention(const Capability& row, const Attention& attention);

}  // namespace tenon::kernels
