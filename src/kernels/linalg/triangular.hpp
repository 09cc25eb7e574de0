// The triangular factorisations, by recursion on halves: LU with partial pivoting, and Cholesky.
#pragma once

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// A square matrix as `p l u`. Step `k` exchanged the rows `k` and `pivots[k]`.
template <class T>
class Lu {
 public:
  using View = MatrixView<T>;

  /// `factors` holds `u`, and `l` without its diagonal of ones.
  Lu(const Blas<T>& blas, const View& factors, int* pivots)
      : blas_(blas), factors_(factors), pivots_(pivots) {}

  /// Replaces a matrix with its factors. A pivot of 0 does not stop it.
  void factor() const { factor_columns({0, factors_.columns}); }
  /// Whether a pivot is 0, or under the rounding of the terms that were taken from it. Unlike a
  /// condition number, that does not count a badly scaled matrix as singular.
  bool has_lost_pivot() const;
  /// Multiplies `x` by the inverse, from the right.
  void solve_right(const View& x) const;
  void invert(const View& inverse) const;

 private:
  /// These two factor the columns from their diagonal down, and exchange rows only within them.
  void factor_columns(Range columns) const;
  void factor_leaf(Range columns) const;
  void exchange_rows(Range steps, Range columns) const;
  /// `x = x l⁻¹ p⁻¹`
  void solve_lower(const View& x) const;

  Blas<T> blas_;
  View factors_;
  int* pivots_;
};

/// Replaces the lower triangle of a Hermitian matrix with its factor, and leaves the upper one
/// undefined. Returns false unless the matrix is positive definite.
template <class T>
bool factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a);

}  // namespace tenon::kernels
