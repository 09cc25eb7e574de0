// The KV caches of decoders. A trace updates one in place if nothing reads its past again.
#pragma once

#include "kernels/attention/kv_cache.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// `concat({past, fresh}, axis)`
Tensor append(const Tensor& past, const Tensor& fresh, std::int64_t axis);

struct CachePlace {
  std::size_t axis;
  /// i64, with the place of the new tokens for each entry of the first axis.
  Tensor starts;
  kernels::CacheMode mode = kernels::CacheMode::Linear;
  /// Of the result, if that is longer than the past. It needs the mode `Last`.
  std::int64_t length = 0;
};

/// Whether the past grows in reserved capacity, and the tokens follow the whole of it, so that
/// `append` will do. It may read the starts, and a trace can then not update in place a cache that
/// was written to earlier and is still held.
bool only_extends(const Tensor& past, const Tensor& fresh, const CachePlace& place);

/// The past with the new tokens in it. The two differ in shape only along the axis.
Tensor write_tokens(const Tensor& past, const Tensor& fresh, const CachePlace& place);

}  // namespace tenon::detail
