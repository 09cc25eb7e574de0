// Attention for the executor.
#pragma once

#include "tenon/ops/attention.hpp"

namespace tenon::detail {

/// `attention`, where a query that sees no key gives NaN, as a softmax between two products does.
Tensor plain_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const AttentionOptions& options);

}  // namespace tenon::detail
