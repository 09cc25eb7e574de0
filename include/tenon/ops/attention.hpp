// Scaled dot-product attention.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

struct AttentionOptions {
  /// Broadcasts to [batch..., heads, queries, keys]. A bool mask hides a key where it is false, and
  /// a float one is added to the scores.
  std::optional<Tensor> mask = {};
  /// Whether query `i` sees only the keys up to `i + causal_offset`. A mask applies as well.
  bool causal = false;
  /// With a cache, the number of keys that come before the first query.
  std::int64_t causal_offset = 0;
  /// Multiplies the scores. By default it is `1 / sqrt(features)`.
  std::optional<double> scale = {};
  /// Unless it is 0, a scaled score becomes `softcap * tanh(score / softcap)`, before any mask.
  double softcap = 0;
};

/// `softmax(query * transpose(key) * scale + mask) * value`, without ever holding all the scores.
/// `query` is [batch..., heads, queries, features], `key` is [batch..., key heads, keys, features]
/// and `value` is [batch..., key heads, keys, value features]. The leading axes broadcast, and each
/// key head serves `heads / key heads` neighbouring heads. A query that sees no key gives zeros.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options, const Output& out);
[[nodiscard]] inline Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionOptions& options = {}) {
  return attention(query, key, value, options, {});
}

}  // namespace tenon
