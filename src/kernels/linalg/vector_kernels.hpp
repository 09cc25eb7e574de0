// The level-1 and level-2 kernels of the factorisations.
#pragma once

#include <tuple>

#include "kernels/linalg/matrix_view.hpp"

namespace tenon::kernels {

/// The greatest side of the triangle that `trsm` takes.
inline constexpr int64_t most_trsm_side = 32;

/// Those that BLAS has keep its names.
template <class T>
struct VectorKernels {
  using View = MatrixView<T>;

  /// The greatest magnitude of a real or imaginary part, or NaN unless all are finite.
  RealOf<T> (*largest)(const View& a);
  /// The first of the elements with the greatest sum of the magnitudes of their parts.
  int64_t (*iamax)(const T* x, int64_t count);
  /// `x *= factor`
  void (*scal)(T* x, int64_t count, T factor);
  /// `x /= divisor`, also where the reciprocal would overflow.
  void (*divide)(T* x, int64_t count, T divisor);
  /// `y += factor * a x`
  void (*gemv)(const View& a, const T* x, RealOf<T> factor, T* y);
  /// `y = aᴴ x`
  void (*adjoint_gemv)(const View& a, const T* x, T* y);
  /// Adds to `y` what the first columns of a Hermitian matrix, and their mirror image, give to its
  /// product with `x`. It reads their lower triangle, and only the real part of the diagonal.
  void (*hemv)(const View& columns, const T* x, T* y);
  /// `a -= x row`, for any view of one row.
  void (*ger)(const View& a, const T* x, const View& row);
  /// `a -= scale * v vᴴ a`
  void (*reflect)(const View& a, const T* v, T scale);
  /// `a -= scale * a v vᴴ`, for two or three columns.
  void (*reflect_columns)(const View& a, const T* v, T scale);
  /// `x = x upper⁻¹`, for any view of an upper triangle.
  void (*trsm)(const View& x, const View& upper, bool has_unit_diagonal);
};

/// `pole + offset`, which keeps its distance from that pole however small it is.
template <class Real>
struct SecularRoot {
  Real pole;
  Real offset;
};

/// What the merges of divide and conquer need besides.
template <class Real>
struct SecularKernels {
  /// `(x, y) = (cosine * x + sine * y, cosine * y - sine * x)`
  void (*rot)(Real* x, Real* y, int64_t count, Real cosine, Real sine);
  /// `x *= y`
  void (*multiply)(Real* x, const Real* y, int64_t count);
  /// `out = x / y`
  void (*quotients)(const Real* x, const Real* y, int64_t count, Real* out);
  /// `out = poles - root`, or with `are_squared`, `poles² - root²`.
  void (*gaps)(const Real* poles, int64_t count, SecularRoot<Real> root, bool are_squared,
               Real* out);
  /// `products[i] *= gaps(i, j) / (poles[i] - poles[j])` for all `j`, where a difference of 0
  /// counts as 1. With `are_squared`, those are the differences of the poles' squares.
  void (*multiply_by_ratios)(Real* products, const MatrixView<Real>& gaps, const Real* poles,
                             bool are_squared);
};

using FactorisationKernels =
    std::tuple<VectorKernels<float>, VectorKernels<double>, VectorKernels<std::complex<float>>,
               VectorKernels<std::complex<double>>, SecularKernels<float>, SecularKernels<double>>;

/// For the best SIMD target.
const FactorisationKernels& factorisation_kernels();

}  // namespace tenon::kernels
