#include "kernels/linalg/cholesky.hpp"

#include <array>

namespace tenon::kernels {
namespace {

constexpr int64_t leaf_side = 32;

template <class T>
bool factor_leaf(const VectorKernels<T>& vectors, const MatrixView<T>& a) {
  std::array<T, leaf_side> row;
  for (int64_t step = 0; step < a.columns; ++step) {
    const Range rest{step, a.rows - step};
    T* column = a.address(step, step);
    for (int64_t earlier = 0; earlier < step; ++earlier)
      row[earlier] = conjugated(a(step, earlier));
    vectors.gemv(a.part(rest, {0, step}), row.data(), -1, column);
    const RealOf<T> square = std::real(column[0]);
    if (!(square > 0)) return false;
    column[0] = std::sqrt(square);
    vectors.divide(column + 1, rest.count - 1, column[0]);
  }
  return true;
}

}  // namespace

template <class T>
bool factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a) {
  if (a.rows <= leaf_side) return factor_leaf(blas.vectors(), a);
  const int64_t half = first_half(a.rows, leaf_side);
  const MatrixView<T> corner = a.top_left(half, half);
  const MatrixView<T> below = a.part({half, a.rows - half}, {0, half});
  if (!factor_cholesky(blas, corner)) return false;
  blas.solve_right(below, corner.adjoint(), TriangleKind::Upper);
  blas.subtract_lower_product(below, below.adjoint(), a.from(half, half));
  return factor_cholesky(blas, a.from(half, half));
}

template bool factor_cholesky(const Blas<float>&, const MatrixView<float>&);
template bool factor_cholesky(const Blas<double>&, const MatrixView<double>&);
template bool factor_cholesky(const Blas<std::complex<float>>&,
                              const MatrixView<std::complex<float>>&);
template bool factor_cholesky(const Blas<std::complex<double>>&,
                              const MatrixView<std::complex<double>>&);

}  // namespace tenon::kernels
