// Normalisation layers besides `layer_norm`. Images are [batch, channels, spatial...], with any
// strides and any number of spatial axes.
#pragma once

#include <cstdint>

#include "tenon/operand.hpp"
#include "tenon/ops/network.hpp"

namespace tenon {

/// `x / sqrt(mean(x * x) + epsilon) * weight + bias`, with the mean over the axes.
Tensor rms_norm(const Tensor& x, const Axes& axes, const NormOptions& options, const Output& out);
[[nodiscard]] inline Tensor rms_norm(const Tensor& x, const Axes& axes = -1,
                                     const NormOptions& options = {}) {
  return rms_norm(x, axes, options, {});
}

/// Cuts the channels of each image into `groups` equal runs, and normalises each as `layer_norm`
/// does. One group for each channel is instance norm. The weight and the bias have the shape
/// [channels].
Tensor group_norm(const Tensor& x, std::int64_t groups, const NormOptions& options,
                  const Output& out);
[[nodiscard]] inline Tensor group_norm(const Tensor& x, std::int64_t groups,
                                       const NormOptions& options = {}) {
  return group_norm(x, groups, options, {});
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` for images, with given statistics. All
/// four have the shape [channels].
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const NormOptions& options, const Output& out);
[[nodiscard]] inline Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                                       const NormOptions& options = {}) {
  return batch_norm(x, mean, variance, options, {});
}

}  // namespace tenon
