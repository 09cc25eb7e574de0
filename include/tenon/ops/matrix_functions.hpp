// Functions of matrices that are built on the factorisations of <tenon/ops/linear_algebra.hpp>, and
// have their rows, their dtypes and their batches.
#pragma once

#include <optional>

#include "tenon/ops/linear_algebra.hpp"

namespace tenon {

/// The `x` of `a * x == b`, from the factor that `cholesky` gives of `a` with the same options.
Tensor cholesky_solve(const Tensor& factor, const Tensor& b, const HermitianOptions& options,
                      const Output& out);
[[nodiscard]] inline Tensor cholesky_solve(const Tensor& factor, const Tensor& b,
                                           const HermitianOptions& options = {}) {
  return cholesky_solve(factor, b, options, {});
}

struct RankOptions {
  /// Singular values up to this share of the greatest count as 0. By default it is the longer side
  /// times the epsilon of f32 or f64. A tensor has one for each matrix.
  std::optional<OwnedOperand> rtol = {};
};

struct LstsqResult {
  Tensor solution;
  /// For each right-hand side, the sum of the squares of `a * solution - b`.
  Tensor residuals;
  /// i64.
  Tensor rank;
  Tensor singular_values;
};

/// The `x` that brings `a * x` nearest to `b`, and the shortest if several do. `b` is as for
/// `solve`. `out` takes the solution.
LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options, const Output& out);
[[nodiscard]] inline LstsqResult lstsq(const Tensor& a, const Tensor& b,
                                       const RankOptions& options = {}) {
  return lstsq(a, b, options, {});
}

/// The Moore-Penrose pseudo-inverse.
Tensor pinv(const Tensor& x, const RankOptions& options, const Output& out);
[[nodiscard]] inline Tensor pinv(const Tensor& x, const RankOptions& options = {}) {
  return pinv(x, options, {});
}

/// How many singular values count, as i64.
Tensor matrix_rank(const Tensor& x, const RankOptions& options, const Output& out);
[[nodiscard]] inline Tensor matrix_rank(const Tensor& x, const RankOptions& options = {}) {
  return matrix_rank(x, options, {});
}

struct MatrixNormOptions {
  /// 1, 2 or infinity, or the negative of one for the least in place of the greatest. Without an
  /// order, `matrix_norm` is Frobenius's, and `cond` takes 2.
  std::optional<double> order = {};
  /// In place of an order: the root of the sum of squares, or the sum of the singular values.
  bool frobenius = false;
  bool nuclear = false;
  bool keepdims = false;
};

/// A norm of each matrix. It is real.
Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options, const Output& out);
[[nodiscard]] inline Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options = {}) {
  return matrix_norm(x, options, {});
}

/// The norm of each matrix times that of its inverse, or infinity if it is singular. For the orders
/// 2 and -2 it need not be square.
Tensor cond(const Tensor& x, const MatrixNormOptions& options, const Output& out);
[[nodiscard]] inline Tensor cond(const Tensor& x, const MatrixNormOptions& options = {}) {
  return cond(x, options, {});
}

/// The product of that many copies of a square matrix, or of its inverse for a negative number.
Tensor matrix_power(const Tensor& x, std::int64_t exponent, const Output& out);
[[nodiscard]] inline Tensor matrix_power(const Tensor& x, std::int64_t exponent) {
  return matrix_power(x, exponent, {});
}

/// The exponential of a square matrix.
Tensor expm(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor expm(const Tensor& x) { return expm(x, {}); }

}  // namespace tenon
