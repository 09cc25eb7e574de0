// The eigenvalues of a tridiagonal matrix and the singular values of a bidiagonal one, with or
// without their vectors.
#pragma once

#include "kernels/linalg/band_reduction.hpp"
#include "kernels/linalg/rank_one_merge.hpp"

namespace tenon::kernels {

/// Each function leaves the values in the main diagonal, and returns false if an iteration did not
/// converge.
template <class Real>
class DivideAndConquer {
 public:
  using View = MatrixView<Real>;

  /// From the least up.
  static bool find_eigenvalues(const Diagonals<Real>& matrix);
  /// From the greatest down.
  static bool find_singular_values(const Diagonals<Real>& matrix);

  explicit DivideAndConquer(const RankOneMerge<Real>& merge) : merge_(merge) {}

  /// These leave the values in any order. The vectors must start as the identity.
  bool find_eigenvectors(const Diagonals<Real>& matrix, const View& vectors);
  /// If `right` has one more row and column than `left`, so has the matrix one more column.
  bool find_singular_vectors(const Diagonals<Real>& matrix, const View& left, const View& right);

 private:
  RankOneMerge<Real> merge_;
};

}  // namespace tenon::kernels
