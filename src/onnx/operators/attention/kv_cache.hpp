// The caches of decoders. A session writes to one where it lies if nothing reads its past again.
#pragma once

#include <optional>

#include "core/tensor/context.hpp"
#include "kernels/attention/kv_cache.hpp"

namespace tenon::onnx {

/// A context in which a cache may keep capacity to grow.
class KvCapacityContext : public detail::Context {
 public:
  /// Whether the tensor is an input that is given capacity when it grows.
  virtual bool reserves_capacity(const Tensor& past) const = 0;
  /// A new tensor for what such a past grows into. It lies as the past does, if that has the
  /// capacity.
  virtual Tensor allocate_grown(const Tensor& past, const Shape& shape) = 0;
};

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

/// The past with the new tokens in it. The two differ in shape only along the axis.
Tensor write_tokens(const Tensor& past, const Tensor& fresh, const CachePlace& place);

}  // namespace tenon::onnx
