// The activations of neural networks, on real numbers: within 4 ULP unless they say otherwise.
// Bools and integers give f64, except in `relu`.
#pragma once

#include <concepts>
#include <cstdint>

#include "tenon/operand.hpp"

namespace tenon {

/// `maximum(x, 0)`, in the dtype of `x`.
Tensor relu(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor relu(const Tensor& x) { return relu(x, {}); }
/// `1 / (1 + exp(-x))`
Tensor sigmoid(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor sigmoid(const Tensor& x) { return sigmoid(x, {}); }
/// `x * sigmoid(x)`
Tensor silu(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor silu(const Tensor& x) { return silu(x, {}); }
/// `log(1 + exp(x))`, without overflow.
Tensor softplus(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor softplus(const Tensor& x) { return softplus(x, {}); }

/// The shape of `leaky_relu`.
struct LeakyReluOptions {
  /// The factor for negative elements.
  double negative_slope = 0.01;
};

/// `negative_slope * x` where `x` is negative, and `x` elsewhere.
Tensor leaky_relu(const Tensor& x, const LeakyReluOptions& options, const Output& out);
[[nodiscard]] inline Tensor leaky_relu(const Tensor& x, const LeakyReluOptions& options = {}) {
  return leaky_relu(x, options, {});
}
/// The same, with the default options.
Tensor leaky_relu(const Tensor& x, std::same_as<Output> auto const& out) {
  return leaky_relu(x, {}, out);
}

/// The formula that `gelu` uses.
enum class GeluApproximation : std::uint8_t {
  /// `x * (1 + erf(x / sqrt(2))) / 2`. For negative `x` it is within 10 ULP in f32, and 16 in f64.
  None,
  /// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`. For negative `x` it is within
  /// `4 + 8 * abs(x) + abs(x)^3 / 2` ULP, because the tail magnifies the rounding of the cubic.
  Tanh,
};

/// The form of `gelu`.
struct GeluOptions {
  GeluApproximation approximate = GeluApproximation::None;
};

/// `x` times the probability that a standard normal is below it.
Tensor gelu(const Tensor& x, const GeluOptions& options, const Output& out);
[[nodiscard]] inline Tensor gelu(const Tensor& x, const GeluOptions& options = {}) {
  return gelu(x, options, {});
}
/// The same, with the default options.
Tensor gelu(const Tensor& x, std::same_as<Output> auto const& out) { return gelu(x, {}, out); }

}  // namespace tenon
