// Scaled dot-product attention over batches of matrices.
#pragma once

#include <optional>

#include "kernels/attention/scores.hpp"
#include "kernels/product/product.hpp"

namespace tenon::kernels {

/// The inputs of its step are the query, the key, the value and any mask. The heads that share a
/// key head lie one below another in one matrix, so that they share the reading of it too.
struct Attention {
  MatrixStack query;
  MatrixStack key;
  MatrixStack value;
  std::optional<MatrixStack> mask;
  MatrixStack output;
  ScoreRule rule;
  /// The rows that belong to one head.
  int64_t queries;
  /// The keys that a head's first query sees, which may be negative. Each next one sees one more.
  int64_t first_visible;
  /// What a query that sees no key gets: NaN, as from a softmax, or else zeros.
  bool blind_gives_nan = false;
};

StepPointer prepare_attention(const Capability& row, const Attention& attention);

}  // namespace tenon::kernels
