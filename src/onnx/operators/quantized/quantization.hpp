// How QuantizeLinear and DequantizeLinear share out their scales.
#pragma once

#include "tenon/ops/quantization.hpp"

namespace tenon::onnx {

/// The attributes of either operator.
struct Granularity {
  std::int64_t axis = 1;
  std::int64_t block_size = 0;

  /// For codes of that rank. One scale serves them all, whatever the attributes say.
  Quantization of(std::int64_t rank, const Tensor& scale,
                  const std::optional<Tensor>& zero_point) const {
    if (scale.numel() == 1) return {scale, zero_point};
    // The default axis is 1, which a vector lacks.
    return {scale, zero_point, rank == 1 && axis == 1 ? 0 : axis, block_size};
  }
};

}  // namespace tenon::onnx
