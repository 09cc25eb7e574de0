// Linear algebra on LAPACK. The last two axes of a tensor are its matrices, and the others a batch.
// Halves are computed in f32; bools and integers give f64. A matrix that is not finite is an error,
// which names its place in the batch. Without LAPACK, all of these throw `ErrorCode::Unsupported`.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

/// The `x` of `matmul(a, x) == b`. `b` is one vector if it has one axis, and otherwise matrices
/// whose batch broadcasts with that of `a`. A singular matrix is an error.
Tensor solve(const Tensor& a, const Tensor& b, const Output& out = {});

/// The inverse. A singular matrix is an error.
Tensor inv(const Tensor& x, const Output& out = {});
/// The same as `inv`.
inline Tensor inverse(const Tensor& x, const Output& out = {}) {
  return inv(x, out);
}

/// The determinant. It overflows or underflows only if its value does.
Tensor det(const Tensor& x, const Output& out = {});

struct SlogdetResult {
  /// Of magnitude 1, or 0 for a determinant of 0.
  Tensor sign;
  /// Real.
  Tensor logabsdet;
};

/// The determinant as `sign * exp(logabsdet)`. `out` takes the sign.
SlogdetResult slogdet(const Tensor& x, const Output& out = {});

struct HermitianOptions {
  /// Reads the upper triangle in place of the lower. The other one is ignored.
  bool upper = false;
};

/// The lower triangular `l` with `l * lᴴ == x`; with `upper`, its conjugate transpose. A matrix
/// that is not positive definite is an error.
Tensor cholesky(const Tensor& x, const HermitianOptions& options = {}, const Output& out = {});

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
QrResult qr(const Tensor& x, const QrOptions& options = {}, const Output& out = {});

struct SvdResult {
  /// Orthonormal columns.
  Tensor u;
  /// Real, from the greatest down.
  Tensor s;
  /// Orthonormal rows.
  Tensor vh;
};

/// The thin singular value decomposition, `x == u * diag(s) * vh`. `out` takes `u`.
SvdResult svd(const Tensor& x, const Output& out = {});
/// The `s` of `svd` alone.
Tensor svdvals(const Tensor& x, const Output& out = {});

struct EighResult {
  /// Real, from the least up.
  Tensor eigenvalues;
  /// An orthonormal column for each eigenvalue.
  Tensor eigenvectors;
};

/// The eigendecomposition of a symmetric or Hermitian matrix. `out` takes the eigenvalues.
EighResult eigh(const Tensor& x, const HermitianOptions& options = {}, const Output& out = {});
/// The eigenvalues of `eigh` alone.
Tensor eigvalsh(const Tensor& x, const HermitianOptions& options = {}, const Output& out = {});

}  // namespace tenon
