// Layers of neural networks. Images are [batch, channels, spatial...], with any strides.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// `matmul(x, transpose(weight)) + bias`, in one pass. `weight` is [outputs, inputs].
Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Output& out);
[[nodiscard]] inline Tensor linear(const Tensor& x, const Tensor& weight,
                                   const std::optional<Tensor>& bias = {}) {
  return linear(x, weight, bias, Output());
}

/// `exp(x) / sum(exp(x))` over the axes, without overflow.
Tensor softmax(const Tensor& x, const Axes& axes, const Output& out);
[[nodiscard]] inline Tensor softmax(const Tensor& x, const Axes& axes = -1) {
  return softmax(x, axes, {});
}
/// The logarithm of `softmax`, without its underflow.
Tensor log_softmax(const Tensor& x, const Axes& axes, const Output& out);
[[nodiscard]] inline Tensor log_softmax(const Tensor& x, const Axes& axes = -1) {
  return log_softmax(x, axes, {});
}

struct NormOptions {
  /// Multiplies, and is added to, the normalised values. Each broadcasts to the input's shape.
  std::optional<Tensor> weight = {};
  std::optional<Tensor> bias = {};
  /// Added to the variance.
  double epsilon = 1e-5;
};

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`, with the statistics over the axes.
Tensor layer_norm(const Tensor& x, const Axes& axes, const NormOptions& options, const Output& out);
[[nodiscard]] inline Tensor layer_norm(const Tensor& x, const Axes& axes = -1,
                                       const NormOptions& options = {}) {
  return layer_norm(x, axes, options, {});
}

// In the options below, a list has one entry for each spatial axis, or one for all of them.
// `padding` may also have two for each: all the leading pads, then all the trailing ones.

struct ConvOptions {
  /// One value for each output channel.
  std::optional<Tensor> bias = {};
  IntList stride = {1};
  IntList padding = {0};
  IntList dilation = {1};
  std::int64_t groups = 1;
};

/// Cross-correlates `x` with `weight`, [out channels, in channels / groups, kernel...].
Tensor conv(const Tensor& x, const Tensor& weight, const ConvOptions& options, const Output& out);
[[nodiscard]] inline Tensor conv(const Tensor& x, const Tensor& weight,
                                 const ConvOptions& options = {}) {
  return conv(x, weight, options, {});
}

struct PoolOptions {
  /// If empty, the size of the kernel.
  IntList stride = {};
  IntList padding = {0};
  IntList dilation = {1};
  /// Keeps a last window that overhangs the padding, if it starts before the trailing pad.
  bool ceil_mode = false;
  /// Whether an average counts the padding, as zeros.
  bool count_include_pad = false;
};

/// The greatest element of each window. Padding never wins, and NaN always does.
Tensor max_pool(const Tensor& x, const IntList& kernel, const PoolOptions& options,
                const Output& out);
[[nodiscard]] inline Tensor max_pool(const Tensor& x, const IntList& kernel,
                                     const PoolOptions& options = {}) {
  return max_pool(x, kernel, options, {});
}
/// The mean of each window.
Tensor average_pool(const Tensor& x, const IntList& kernel, const PoolOptions& options,
                    const Output& out);
[[nodiscard]] inline Tensor average_pool(const Tensor& x, const IntList& kernel,
                                         const PoolOptions& options = {}) {
  return average_pool(x, kernel, options, {});
}

}  // namespace tenon
