// Householder reflectors `1 - scale * v vᴴ`, where `v` starts with a 1, and the QR factorisation.
#pragma once

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// A unitary matrix, as the product of one reflector for each column of `vectors`.
template <class T>
struct Reflectors {
  /// Each lies below the diagonal, which stands for its 1. There are no more columns than rows.
  MatrixView<T> vectors;
  T* scales;

  /// Those of `range`, without the rows that they leave alone.
  Reflectors part(Range range) const {
    return {vectors.column_range(range).from(range.first, 0), scales + range.first};
  }
};

/// Using reflectors changes the triangle above their vectors for a while.
template <class T>
class Householder {
 public:
  using View = MatrixView<T>;

  explicit Householder(const Blas<T>& blas) : blas_(blas) {}

  /// Returns the scale of the reflector whose adjoint takes `x` to a real multiple of the first
  /// axis, and leaves that multiple and the vector in `x`. As in LAPACK, the multiple's sign is
  /// opposite to that of `x[0]`, unless there is nothing to reflect.
  T make_reflector(T* x, int64_t count) const;
  /// Leaves R in the upper triangle, and returns Q, which lies in the rest and in `scales`.
  Reflectors<T> factor_qr(const View& a, T* scales) const;
  /// `a = q a`
  void apply(const Reflectors<T>& q, const View& a) const;
  /// The first columns of `q`: at least one for each reflector.
  void expand(const Reflectors<T>& q, const View& columns) const;

 private:
  void factor_panels(const View& a, T* scales, int64_t width) const;
  /// For at most a panel of reflectors.
  void apply_panel(const Reflectors<T>& q, const View& a, bool is_adjoint) const;
  void apply_each(const Reflectors<T>& q, const View& a, bool is_adjoint) const;
  void apply_compact(const Reflectors<T>& q, const View& a, bool is_adjoint) const;
  /// The triangle `t` of the compact WY form `q = 1 - v t vᴴ`. `q` has its ones and zeros in place.
  void form_triangle(const Reflectors<T>& q, const View& triangle) const;

  Blas<T> blas_;
};

}  // namespace tenon::kernels
