// Running sums and products. The axis is one axis, or `{}` to run through all the elements in
// row-major order, which gives a result of rank 1.
#pragma once

#include <concepts>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

struct ScanOptions {
  /// Converts the elements to this dtype as they are read, and gives a result of it.
  std::optional<DType> dtype = {};
  /// Starts with the empty sum or product, so the axis grows by one.
  bool include_initial = false;
  /// Leaves each element out of its own result, so the axis keeps its size. It is an error to set
  /// `include_initial` too.
  bool exclusive = false;
  /// Runs from the last element to the first.
  bool reverse = false;
};

/// The dtype is that of `sum`. Floats are totalled in f64.
Tensor cumulative_sum(const Tensor& x, const Axes& axis, const ScanOptions& options,
                      const Output& out);
[[nodiscard]] inline Tensor cumulative_sum(const Tensor& x, const Axes& axis = {},
                                           const ScanOptions& options = {}) {
  return cumulative_sum(x, axis, options, {});
}
/// The dtype is that of `sum`. Floats are multiplied in f64.
Tensor cumulative_prod(const Tensor& x, const Axes& axis, const ScanOptions& options,
                       const Output& out);
[[nodiscard]] inline Tensor cumulative_prod(const Tensor& x, const Axes& axis = {},
                                            const ScanOptions& options = {}) {
  return cumulative_prod(x, axis, options, {});
}
/// The same as `cumulative_sum`.
Tensor cumsum(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out);
[[nodiscard]] inline Tensor cumsum(const Tensor& x, const Axes& axis = {},
                                   const ScanOptions& options = {}) {
  return cumsum(x, axis, options, {});
}
/// The same as `cumulative_prod`.
Tensor cumprod(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out);
[[nodiscard]] inline Tensor cumprod(const Tensor& x, const Axes& axis = {},
                                    const ScanOptions& options = {}) {
  return cumprod(x, axis, options, {});
}
/// The running `logsumexp`, which is totalled in f64 and does not overflow. Its empty sum is minus
/// infinity. Bools and integers give f64.
Tensor logcumsumexp(const Tensor& x, const Axes& axis, const ScanOptions& options,
                    const Output& out);
[[nodiscard]] inline Tensor logcumsumexp(const Tensor& x, const Axes& axis = {},
                                         const ScanOptions& options = {}) {
  return logcumsumexp(x, axis, options, {});
}

// The same without options: `cumsum(x, 1, into(y))`.

Tensor cumulative_sum(const Tensor& x, const Axes& axis, std::same_as<Output> auto const& out) {
  return cumulative_sum(x, axis, {}, out);
}
Tensor cumulative_prod(const Tensor& x, const Axes& axis, std::same_as<Output> auto const& out) {
  return cumulative_prod(x, axis, {}, out);
}
Tensor cumsum(const Tensor& x, const Axes& axis, std::same_as<Output> auto const& out) {
  return cumsum(x, axis, {}, out);
}
Tensor cumprod(const Tensor& x, const Axes& axis, std::same_as<Output> auto const& out) {
  return cumprod(x, axis, {}, out);
}
Tensor logcumsumexp(const Tensor& x, const Axes& axis, std::same_as<Output> auto const& out) {
  return logcumsumexp(x, axis, {}, out);
}

}  // namespace tenon
