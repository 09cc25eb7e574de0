// Transposed convolution. Images are [batch, channels, spatial...], with any strides.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// A list has one entry for each spatial axis, or one for all of them.
struct ConvTransposeOptions {
  /// One value for each output channel.
  std::optional<Tensor> bias = {};
  IntList stride = {1};
  /// Is cut from both ends of the result. It may also have two entries for each axis: all the
  /// leading pads, then all the trailing ones.
  /// Trims the output, or extends it where it is negative.
  IntList padding = {0};
  /// Lengthens the result at its trailing end.
  IntList output_padding = {0};
  IntList dilation = {1};
  std::int64_t groups = 1;
};

/// The adjoint of `conv`. `weight` is [in channels, out channels / groups, kernel...]. An axis gets
/// the size `(size - 1) * stride + (kernel - 1) * dilation + 1 - pads + output_padding`.
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const ConvTransposeOptions& options,
                      const Output& out);
[[nodiscard]] inline Tensor conv_transpose(const Tensor& x, const Tensor& weight,
                                           const ConvTransposeOptions& options = {}) {
  return conv_transpose(x, weight, options, {});
}

}  // namespace tenon
