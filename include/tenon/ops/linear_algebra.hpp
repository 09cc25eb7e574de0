// Linear algebra. The last two axes of a tensor are its matrices, and the others a batch.
// Halves are computed in f32; bools and integers give f64. A matrix that is not finite is an error,
// which names its place in the batch. Singular values and eigenvalues need a build with LAPACK.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

/// The `x` of `matmul(a, x) == b`. `b` is one vector if it has one axis, and otherwise matrices
/// whose batch broadcasts with that of `a`. A singular matrix is an error.
Tensor solve(const Tensor& a, const Tensor& b, const Output& out);
[[nodiscard]] inline Tensor solve(const Tensor& a, const Tensor& b) { return solve(a, b, {}); }

/// The inverse. A singular matrix is an error.
Tensor inv(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor inv(const Tensor& x) { return inv(x, {}); }
/// The same as `inv`.
inline Tensor inverse(const Tensor& x, const Output& out) { return inv(x, out); }
[[nodiscard]] inline Tensor inverse(const Tensor& x) { return inverse(x, {}); }

/// The determinant. It overflows or underflows only if its value does.
Tensor det(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor det(const Tensor& x) { return det(x, {}); }

struct SlogdetResult {
  /// Of magnitude 1, or 0 for a determinant of 0.
  Tensor sign;
  /// Real.
  Tensor logabsdet;
};

/// The determinant as `sign * exp(logabsdet)`. `out` takes the sign.
SlogdetResult slogdet(const Tensor& x, const Output& out);
[[nodiscard]] inline SlogdetResult slogdet(const Tensor& x) { return slogdet(x, {}); }

struct HermitianOptions {
  /// Reads the upper triangle in place of the lower. The other one is ignored.
  bool upper = false;
};

/// The lower triangular `l` with `l * lᴴ == x`; with `upper`, its conjugate transpose. A matrix
/// that is not positive definite is an error.
Tensor cholesky(const Tensor& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline Tensor cholesky(const Tensor& x, const HermitianOptions& options = {}) {
  return cholesky(x, options, {});
}

struct QrOptions {
  /// Makes `q` square. Otherwise it has as many columns as the shorter side of the matrix.
  bool complete = false;
};

struct QrResult {
  /// Orthonormal columns.
  Tensor q;
  /// Upper triangular.
  Tensor r;
};

/// `x == q * r`. `out` takes `q`.
QrResult qr(const Tensor& x, const QrOptions& options, const Output& out);
[[nodiscard]] inline QrResult qr(const Tensor& x, const QrOptions& options = {}) {
  return qr(x, options, {});
}

struct SvdResult {
  /// Orthonormal columns.
  Tensor u;
  /// Real, from the greatest down.
  Tensor s;
  /// Orthonormal rows.
  Tensor vh;
};

/// The thin singular value decomposition, `x == u * diag(s) * vh`. `out` takes `u`.
SvdResult svd(const Tensor& x, const Output& out);
[[nodiscard]] inline SvdResult svd(const Tensor& x) { return svd(x, {}); }
/// The `s` of `svd` alone.
Tensor svdvals(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor svdvals(const Tensor& x) { return svdvals(x, {}); }

struct EighResult {
  /// Real, from the least up.
  Tensor eigenvalues;
  /// An orthonormal column for each eigenvalue.
  Tensor eigenvectors;
};

/// The eigendecomposition of a symmetric or Hermitian matrix. `out` takes the eigenvalues.
EighResult eigh(const Tensor& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline EighResult eigh(const Tensor& x, const HermitianOptions& options = {}) {
  return eigh(x, options, {});
}
/// The eigenvalues of `eigh` alone.
Tensor eigvalsh(const Tensor& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline Tensor eigvalsh(const Tensor& x, const HermitianOptions& options = {}) {
  return eigvalsh(x, options, {});
}

}  // namespace tenon
