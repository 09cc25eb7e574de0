// The kernels of attention on many queries. A block of scores has a row for each key and a lane for
// each query of a panel, so the online softmax never folds a vector.
#pragma once

#include "kernels/attention/score_rule.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// For each query of a panel, in whole vectors of the dtype that is computed in.
struct PanelState {
  /// The greatest score so far, which has the weight 1.
  std::byte* peaks;
  std::byte* total_weights;
};

/// For each query, the factors of its result so far, and of the values times their new weights.
struct ResultFactors {
  std::byte* earlier;
  std::byte* added;
};

/// The dot products of a panel of queries with a block of keys. The masks lie as they do, in the
/// same dtype, or have a `column_pitch` of 0 where the queries share them, or null `data`.
struct ScoreBlock {
  Block products;
  int64_t keys;
  int64_t queries;
  ConstBlock mask = {};
  /// Where it is 0, the product counts as 0, whatever it is.
  ConstBlock select_mask = {};
  /// For each query, or null if they all see every key.
  const Range* visible = nullptr;
};

struct PrefillKernels {
  /// The row pitch that a block of scores must have.
  std::ptrdiff_t score_pitch = 0;
  /// `sinks` has a score for each query, or is null.
  void (*begin)(const PanelState& state, int64_t queries, const std::byte* sinks) = nullptr;
  /// Turns the products into weights, and brings the state up to date.
  void (*weigh)(const ScoreBlock& block, const ScoreRule& rule, const PanelState& state,
                const ResultFactors& factors) = nullptr;
  /// Its left rows are columns of weights, and its format is their `ResultFactors`.
  Microkernel weighted_mean = nullptr;
  /// Fills the rows of the queries that gave no key a weight.
  void (*fill_masked_rows)(const PanelState& state, const Block& out, const Region& region,
                           double value) = nullptr;
};

PrefillKernels prefill_kernels(DType dtype);
/// For f32, where `has_bf16_dots`. A row of weights holds two keys as bf16, and so does one of
/// values.
PrefillKernels bf16_prefill_kernels();

}  // namespace tenon::kernels
