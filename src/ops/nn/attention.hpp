// Attention for the executor.
#pragma once

#include <array>

#include "tenon/ops/attention.hpp"

namespace tenon::detail {

/// What decoders add to `AttentionOptions`. The first three broadcast to [batch..., heads, 1, 1],
/// and the step reads them, so it serves whatever they hold.
struct AttentionExtras {
  /// i64, the same for all heads: the keys after that many are never read.
  std::optional<Tensor> lengths = {};
  /// i64, the same for all heads, and from 0 to the number of keys: added to `causal_offset`.
  std::optional<Tensor> offsets = {};
  /// Floats: a further score in the softmax, which has no value.
  std::optional<Tensor> sinks = {};
  /// Unless it is 0, a query sees only the last so many of its keys.
  std::int64_t window = 0;
  /// Whether a query that sees no key gives NaN, and not zeros.
  bool masked_row_gives_nan = false;
  /// Bools that broadcast to the scores. Where one is false, the score is the mask's term alone,
  /// whatever the key holds.
  std::optional<Tensor> select_mask = {};
  /// Whether the weights under the select mask become 0 after the softmax.
  bool zeroes_masked = false;
  /// Whether both products may round their operands to bf16, where that is faster.
  bool allows_bf16 = false;
};

Tensor extended_attention(const std::array<Tensor, 3>& operands, const AttentionOptions& options,
                          const AttentionExtras& extras, const Output& out = {});

}  // namespace tenon::detail
