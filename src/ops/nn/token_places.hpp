// Where the new tokens of a decoder's attention stand in their texts. A step works that out, so a
// session replays the node whatever the lengths are.
#pragma once

#include <optional>

#include "tenon/tensor.hpp"

namespace tenon::detail {

/// The tensors hold i32 or i64.
struct TokenCounts {
  /// [batch]: the index of the last token of each text.
  Tensor last_indices;
  /// One number: the length of the longest text.
  Tensor longest;
  /// [batch]: how many of the new tokens are no padding.
  std::optional<Tensor> unpadded;
  /// [batch, tokens]. A first prompt counts on from the first of them all.
  std::optional<Tensor> position_ids;
  /// Those that are new.
  std::int64_t tokens;
  /// The most tokens that a text may have before those, and with them.
  std::int64_t most_before;
  std::int64_t most_after;
};

/// All are i64.
struct TokenPlaces {
  /// [batch]: the tokens of each text before the new ones, and with them.
  Tensor starts;
  Tensor lengths;
  /// [batch, tokens]
  Tensor positions;
};

TokenPlaces place_tokens(const TokenCounts& counts);

}  // namespace tenon::detail
