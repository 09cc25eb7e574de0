// Reductions that leave NaN out. Each has the row, the dtypes and the options of the plain one.
#pragma once

#include "tenon/ops/reduction.hpp"

namespace tenon {

/// 0 if all are NaN.
Tensor nansum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nansum(const Tensor& x, const Axes& axes = {},
                                   const ReduceOptions& options = {}) {
  return nansum(x, axes, options, Output());
}
/// 1 if all are NaN.
Tensor nanprod(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanprod(const Tensor& x, const Axes& axes = {},
                                    const ReduceOptions& options = {}) {
  return nanprod(x, axes, options, Output());
}
/// NaN if all are.
Tensor nanmean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanmean(const Tensor& x, const Axes& axes = {},
                                    const ReduceOptions& options = {}) {
  return nanmean(x, axes, options, Output());
}
/// NaN if all are.
Tensor nanmax(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanmax(const Tensor& x, const Axes& axes = {},
                                   const ReduceOptions& options = {}) {
  return nanmax(x, axes, options, Output());
}
/// NaN if all are.
Tensor nanmin(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanmin(const Tensor& x, const Axes& axes = {},
                                   const ReduceOptions& options = {}) {
  return nanmin(x, axes, options, Output());
}
/// It is an error if all are NaN.
Tensor nanargmax(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out);
[[nodiscard]] inline Tensor nanargmax(const Tensor& x, const Axes& axes = {},
                                      const ReduceOptions& options = {}) {
  return nanargmax(x, axes, options, Output());
}
/// It is an error if all are NaN.
Tensor nanargmin(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out);
[[nodiscard]] inline Tensor nanargmin(const Tensor& x, const Axes& axes = {},
                                      const ReduceOptions& options = {}) {
  return nanargmin(x, axes, options, Output());
}
/// NaN if no more are left than the correction.
Tensor nanvar(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanvar(const Tensor& x, const Axes& axes = {},
                                   const VarianceOptions& options = {}) {
  return nanvar(x, axes, options, Output());
}
/// NaN if no more are left than the correction.
Tensor nanstd(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out);
[[nodiscard]] inline Tensor nanstd(const Tensor& x, const Axes& axes = {},
                                   const VarianceOptions& options = {}) {
  return nanstd(x, axes, options, Output());
}

}  // namespace tenon
