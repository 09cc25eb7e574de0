// Quantiles, counts, weighted means, covariances and distances.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tenon/operand.hpp"

namespace tenon {

/// What a quantile is that falls between two elements. `Nearest` takes the even position in a tie.
enum class QuantileMethod : std::uint8_t { Linear, Lower, Higher, Nearest, Midpoint };

struct QuantileOptions {
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
  QuantileMethod method = QuantileMethod::Linear;
};

/// The value below which the share `q` of the elements lie. `q` is a number from 0 to 1, or a
/// vector of them, which gives the result a first axis. Bools and integers give f64. A NaN gives
/// NaN, and reducing no elements is an error.
Tensor quantile(const Tensor& x, const Operand& q, const Axes& axes, const QuantileOptions& options,
                const Output& out);
[[nodiscard]] inline Tensor quantile(const Tensor& x, const Operand& q, const Axes& axes = {},
                                     const QuantileOptions& options = {}) {
  return quantile(x, q, axes, options, Output());
}
/// The quantile 0.5.
Tensor median(const Tensor& x, const Axes& axes, const QuantileOptions& options, const Output& out);
[[nodiscard]] inline Tensor median(const Tensor& x, const Axes& axes = {},
                                   const QuantileOptions& options = {}) {
  return median(x, axes, options, Output());
}
/// `quantile` of the elements that are not NaN, or NaN if all are.
Tensor nanquantile(const Tensor& x, const Operand& q, const Axes& axes,
                   const QuantileOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanquantile(const Tensor& x, const Operand& q, const Axes& axes = {},
                                        const QuantileOptions& options = {}) {
  return nanquantile(x, q, axes, options, Output());
}
/// Their quantile 0.5.
Tensor nanmedian(const Tensor& x, const Axes& axes, const QuantileOptions& options,
                 const Output& out);
[[nodiscard]] inline Tensor nanmedian(const Tensor& x, const Axes& axes = {},
                                      const QuantileOptions& options = {}) {
  return nanmedian(x, axes, options, Output());
}

struct HistogramOptions {
  /// How many equal bins cover the range.
  std::int64_t bins = 10;
  /// By default from the least element to the greatest, which must then be finite.
  std::optional<std::pair<double, double>> range = {};
  /// In place of those two: a vector that does not descend.
  std::optional<Tensor> edges = {};
  /// What each element counts for, in the shape of `x`.
  std::optional<Tensor> weights = {};
  /// Divides each count by their total and the width of its bin.
  bool density = false;
};

struct HistogramResult {
  /// i64, or f64 for weights or a density.
  Tensor counts;
  /// One more than there are bins.
  Tensor edges;
};

/// Counts all the elements. A bin holds its lower edge, and the last its upper one too. What is in
/// no bin is left out. `out` takes the counts.
HistogramResult histogram(const Tensor& x, const HistogramOptions& options, const Output& out);
[[nodiscard]] inline HistogramResult histogram(const Tensor& x,
                                               const HistogramOptions& options = {}) {
  return histogram(x, options, Output());
}

struct BincountOptions {
  /// What each element counts for, in the shape of `x`. The result is then f64.
  std::optional<Tensor> weights = {};
  std::int64_t minlength = 0;
};

/// How often each integer from 0 to the greatest occurs, as i64. A negative one is an error.
Tensor bincount(const Tensor& x, const BincountOptions& options, const Output& out);
[[nodiscard]] inline Tensor bincount(const Tensor& x, const BincountOptions& options = {}) {
  return bincount(x, options, Output());
}

struct AverageOptions {
  /// In the shape of `x`, or in that of the reduced axes. A total of 0 is an error.
  std::optional<Tensor> weights = {};
  /// Keeps each reduced axis, with size 1.
  bool keepdims = false;
};

/// The weighted `mean`.
Tensor average(const Tensor& x, const Axes& axes, const AverageOptions& options, const Output& out);
[[nodiscard]] inline Tensor average(const Tensor& x, const Axes& axes = {},
                                    const AverageOptions& options = {}) {
  return average(x, axes, options, Output());
}

struct CovarianceOptions {
  /// More variables, laid out as those of `x` are.
  std::optional<Tensor> y = {};
  /// Whether each row of a matrix is a variable, or each column. A vector is one variable.
  bool rowvar = true;
  /// The divisor is the number of observations less this: NumPy's `ddof`.
  double correction = 1;
};

/// The covariance of each pair of variables. For one variable it has no axes.
Tensor cov(const Tensor& x, const CovarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor cov(const Tensor& x, const CovarianceOptions& options = {}) {
  return cov(x, options, Output());
}
/// Pearson's correlation of each pair.
Tensor corrcoef(const Tensor& x, const CovarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor corrcoef(const Tensor& x, const CovarianceOptions& options = {}) {
  return corrcoef(x, options, Output());
}

struct DistanceOptions {
  /// That of `vector_norm`, and not negative.
  double order = 2;
};

/// The distance from each row of `a` to each row of `b`. Leading axes broadcast. It is summed from
/// differences, so near points keep their accuracy and equal ones give 0.
Tensor cdist(const Tensor& a, const Tensor& b, const DistanceOptions& options, const Output& out);
[[nodiscard]] inline Tensor cdist(const Tensor& a, const Tensor& b,
                                  const DistanceOptions& options = {}) {
  return cdist(a, b, options, Output());
}

}  // namespace tenon
