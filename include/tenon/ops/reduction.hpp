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

/// Bools and signed integers give i64, and unsigned ones u64. An empty sum is 0.
Tensor sum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor sum(const Tensor& x, const Axes& axes = {},
                                const ReduceOptions& options = {}) {
  return sum(x, axes, options, {});
}
/// The dtype is that of `sum`. An empty product is 1.
Tensor prod(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor prod(const Tensor& x, const Axes& axes = {},
                                 const ReduceOptions& options = {}) {
  return prod(x, axes, options, {});
}
/// Bools and integers give f64. An empty mean is NaN.
Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor mean(const Tensor& x, const Axes& axes = {},
                                 const ReduceOptions& options = {}) {
  return mean(x, axes, options, {});
}
/// NaN propagates. Reducing no elements is an error.
Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor max(const Tensor& x, const Axes& axes = {},
                                const ReduceOptions& options = {}) {
  return max(x, axes, options, {});
}
/// NaN propagates. Reducing no elements is an error.
Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor min(const Tensor& x, const Axes& axes = {},
                                const ReduceOptions& options = {}) {
  return min(x, axes, options, {});
}
/// The i64 position of the first NaN, or else of the first greatest element, counted in row-major
/// order over the reduced axes.
Tensor argmax(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor argmax(const Tensor& x, const Axes& axes = {},
                                   const ReduceOptions& options = {}) {
  return argmax(x, axes, options, {});
}
/// As `argmax`, for the least element.
Tensor argmin(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor argmin(const Tensor& x, const Axes& axes = {},
                                   const ReduceOptions& options = {}) {
  return argmin(x, axes, options, {});
}

struct TruthOptions {
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
};

/// Whether some element is not zero; NaN is not. False for no elements.
Tensor any(const Tensor& x, const Axes& axes, const TruthOptions& options, const Output& out);
[[nodiscard]] inline Tensor any(const Tensor& x, const Axes& axes = {},
                                const TruthOptions& options = {}) {
  return any(x, axes, options, {});
}
/// Whether no element is zero. True for no elements.
Tensor all(const Tensor& x, const Axes& axes, const TruthOptions& options, const Output& out);
[[nodiscard]] inline Tensor all(const Tensor& x, const Axes& axes = {},
                                const TruthOptions& options = {}) {
  return all(x, axes, options, {});
}
/// The number of elements that are not zero, as i64.
Tensor count_nonzero(const Tensor& x, const Axes& axes, const TruthOptions& options,
                     const Output& out);
[[nodiscard]] inline Tensor count_nonzero(const Tensor& x, const Axes& axes = {},
                                          const TruthOptions& options = {}) {
  return count_nonzero(x, axes, options, {});
}

struct VarianceOptions {
  /// The divisor is the number of elements less this, or 0 if that is negative: NumPy's `ddof`.
  double correction = 0;
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
  /// Converts the elements to this float dtype as they are read, and reduces in it.
  std::optional<DType> dtype = {};
};

/// The mean of `abs(x - mean(x))` squared. Bools and integers give f64, and complex numbers the
/// dtype of their parts. An empty variance is NaN.
Tensor var(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor var(const Tensor& x, const Axes& axes = {},
                                const VarianceOptions& options = {}) {
  return var(x, axes, options, {});
}
/// The standard deviation: the square root of `var`.
Tensor stddev(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor stddev(const Tensor& x, const Axes& axes = {},
                                   const VarianceOptions& options = {}) {
  return stddev(x, axes, options, {});
}
/// NumPy's name for `stddev`. Call it as `tenon::std`, to tell it from the namespace.
Tensor std(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor std(const Tensor& x, const Axes& axes = {},
                                const VarianceOptions& options = {}) {
  return std(x, axes, options, {});
}

/// `log(sum(exp(x)))`, without overflow. Bools and integers give f64. No elements give -inf.
Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out);
[[nodiscard]] inline Tensor logsumexp(const Tensor& x, const Axes& axes = {},
                                      const ReduceOptions& options = {}) {
  return logsumexp(x, axes, options, {});
}

struct VectorNormOptions {
  /// Any number but NaN. 0 counts the elements that are not zero; infinity gives the greatest
  /// magnitude, and minus infinity the least. By default it is Euclid's norm.
  std::optional<double> order = {};
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
};

/// `sum(abs(x)^order)^(1 / order)`, without early overflow or underflow. The dtype is that of
/// `var`. No elements give 0, or infinity for a negative order.
Tensor vector_norm(const Tensor& x, const Axes& axes, const VectorNormOptions& options,
                   const Output& out);
[[nodiscard]] inline Tensor vector_norm(const Tensor& x, const Axes& axes = {},
                                        const VectorNormOptions& options = {}) {
  return vector_norm(x, axes, options, {});
}
/// NumPy's `norm`. Over two axes it is a matrix norm: by default Frobenius's; for order 1 the
/// greatest sum of a column's magnitudes, for infinity of a row's, and for 2 the greatest singular
/// value; for their negatives the least. Over any other number of axes it is `vector_norm`.
Tensor norm(const Tensor& x, const Axes& axes, const VectorNormOptions& options, const Output& out);
[[nodiscard]] inline Tensor norm(const Tensor& x, const Axes& axes = {},
                                 const VectorNormOptions& options = {}) {
  return norm(x, axes, options, {});
}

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
Tensor any(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return any(x, axes, {}, out);
}
Tensor all(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return all(x, axes, {}, out);
}
Tensor count_nonzero(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return count_nonzero(x, axes, {}, out);
}
Tensor var(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return var(x, axes, {}, out);
}
Tensor stddev(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return stddev(x, axes, {}, out);
}
Tensor std(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return stddev(x, axes, {}, out);
}
Tensor logsumexp(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return logsumexp(x, axes, {}, out);
}
Tensor vector_norm(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return vector_norm(x, axes, {}, out);
}
Tensor norm(const Tensor& x, const Axes& axes, std::same_as<Output> auto const& out) {
  return norm(x, axes, {}, out);
}

}  // namespace tenon
