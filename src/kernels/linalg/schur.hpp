// The Schur form of a Hessenberg matrix: triangular, but for a block of two on the diagonal of a
// real one for each pair of complex eigenvalues.
#pragma once

#include "kernels/linalg/hessenberg.hpp"

namespace tenon::kernels {

/// The eigenvalue at one place of the diagonal of a Schur form. Of a pair, the one with the
/// positive imaginary part comes first.
template <class T>
std::complex<RealOf<T>> eigenvalue_at(const MatrixView<T>& t, int64_t place) {
  const bool is_first = place + 1 < t.rows && t(place + 1, place) != T();
  if (!is_real_number<T> || (!is_first && (place == 0 || t(place, place - 1) == T())))
    return t(place, place);
  // LAPACK gives such a block equal elements on its diagonal.
  const int64_t top = is_first ? place : place - 1;
  const RealOf<T> imag =
      std::sqrt(std::abs(t(top, top + 1))) * std::sqrt(std::abs(t(top + 1, top)));
  return {std::real(t(place, place)), is_first ? imag : -imag};
}

template <class T>
class SchurSolver {
 public:
  using View = MatrixView<T>;

  SchurSolver(ScratchPlan& plan, int64_t side);

  /// Replaces `h` with its Schur form, and multiplies `vectors` by the Schur vectors. If there are
  /// none, only the blocks on the diagonal are right. Returns whether the iteration converged.
  bool operator()(const Blas<T>& blas, const View& h, const View& vectors,
                  std::byte* scratch) const;

 private:
  class Iteration;

  int64_t most_shifts_;
  int64_t most_window_;
  /// A window of the matrix, the transformation of that, and a second one.
  ScratchMatrix<T> window_;
  ScratchMatrix<T> turn_;
  ScratchMatrix<T> second_turn_;
  HessenbergReduction<T> reduce_;
};

}  // namespace tenon::kernels
