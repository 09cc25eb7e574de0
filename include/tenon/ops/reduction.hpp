// Reductions over any axes; by default over all of them.
#pragma once

#include <concepts>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

struct ReduceOptions {
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
  /// Converts the elements to this dtype as they are read, and reduces in it.
  std::optional<DType> dtype = {};
};

/// Integers keep their dtype and wrap; bools give i64. An empty sum is 0.
Tensor sum(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
           const Output& out = {});
/// Integers keep their dtype and wrap; bools give i64. An empty product is 1.
Tensor prod(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
            const Output& out = {});
/// Bools and integers give f64. An empty mean is NaN.
Tensor mean(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
            const Output& out = {});
/// NaN propagates. Reducing no elements is an error.
Tensor max(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
           const Output& out = {});
/// NaN propagates. Reducing no elements is an error.
Tensor min(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
           const Output& out = {});
/// The i64 position of the first NaN, or else of the first greatest element, counted in row-major
/// order over the reduced axes.
Tensor argmax(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
              const Output& out = {});
/// As `argmax`, for the least element.
Tensor argmin(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
              const Output& out = {});

// The same without options: `sum(x, {1}, into(y))`.

Tensor sum(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return sum(x, axes, {}, out);
}
Tensor prod(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return prod(x, axes, {}, out);
}
Tensor mean(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return mean(x, axes, {}, out);
}
Tensor max(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return max(x, axes, {}, out);
}
Tensor min(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return min(x, axes, {}, out);
}
Tensor argmax(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return argmax(x, axes, {}, out);
}
Tensor argmin(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return argmin(x, axes, {}, out);
}

}  // namespace tenon
