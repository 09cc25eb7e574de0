// Scaled dot-product attention over batches of matrices.
#pragma once

#include <optional>

#include "kernels/attention/score_rule.hpp"
#include "kernels/gemm/epilogue.hpp"

namespace tenon::kernels {

/// A further input of the step.
struct AttentionInput {
  std::size_t input;
  MatrixStack stack;
};

/// The inputs of its step begin with the query, the key, the value and any mask. The heads that
/// share a key head lie one below another in one matrix, so that they share the reading of it too.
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
  bool masked_row_gives_nan = false;
  /// Unless it is 0, a query sees only this many of its last keys.
  int64_t window = 0;
  /// An i64 for each matrix: the keys after that many are never read.
  std::optional<AttentionInput> lengths = {};
  /// An i64 for each matrix, which is added to `first_visible`.
  std::optional<AttentionInput> offsets = {};
  /// For each row, a further score that has no value.
  std::optional<AttentionInput> sinks = {};
  /// For each score a bool. Where one is false, the product counts as 0, whatever it is.
  std::optional<AttentionInput> select_mask = {};
  /// Whether both products may round their operands to bf16, where that is faster.
  bool allows_bf16 = false;
};

StepPointer prepare_attention(const Capability& row, const Attention& attention);

}  // namespace tenon::kernels
