// Normalisation layers besides `layer_norm`. Images are [batch, channels, spatial...], with any
// strides and any number of spatial axes.
#pragma once

#include <cstdint>

#include "tenon/operand.hpp"
#include "tenon/ops/network.hpp"

namespace tenon {

/// `x / sqrt(mean(x * x) + epsilon) * weight + bias`, with the mean over the axes.
Tensor rms_norm(const Tensor& x, const Axes& axes = -1, const NormOptions& options = {},
                const Output& out = {});

/// Cuts the channels of each image into `groups` equal runs, and normalises each as `layer_norm`
/// does. One group for each channel is instance norm. The weight and the bias have the shape
/// [channels].
Tensor group_norm(const Tensor& x, std::int64_t groups, const NormOptions& options = {},
                  const Output& out = {});

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` for images, with given statistics. All
/// four have the shape [channels].
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const NormOptions& options = {}, const Output& out = {});

}  // namespace tenon
