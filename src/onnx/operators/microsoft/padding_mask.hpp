// The many forms in which Attention and MultiHeadAttention are told which keys are padding.
#pragma once

#include "tenon/tensor.hpp"

namespace tenon::onnx {

struct MaskedScores {
  std::int64_t batch;
  std::int64_t queries;
  std::int64_t keys;
  /// Those of the keys that come before the first query.
  std::int64_t past;
};

/// Bools that broadcast to [batch, heads, queries, keys], and are false for padding.
Tensor unpadded_keys(const Tensor& mask, const MaskedScores& scores);

}  // namespace tenon::onnx
