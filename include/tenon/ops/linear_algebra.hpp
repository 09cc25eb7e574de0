// Linear algebra. The last two axes of a tensor are its matrices, and the others a batch.
// Halves are computed in f32; bools and integers give f64. An error names the place of its matrix
// in the batch. A matrix that is not finite is one, except in a solve or an inverse. Singular
// values and eigenvalues need a build with LAPACK.
#pragma once

#include "tenon/operand.hpp"

namespace tenon {

/// The matrices that a function factors. Like a reference, it must not outlive its tensor.
class MatrixOperand {
 public:
  MatrixOperand(const Tensor& tensor) : tensor_(&tensor) {}

  const Tensor& tensor() const { return *tensor_; }
  bool is_donated() const { return is_donated_; }

 private:
  friend MatrixOperand donate(const Tensor& tensor);

  const Tensor* tensor_;
  bool is_donated_ = false;
};

/// Gives a function the elements of `tensor` as its workspace, and leaves them undefined. It then
/// takes no copy, if they are writable f32, f64, c64 or c128, lie without gaps, and need no
/// promotion.
[[nodiscard]] inline MatrixOperand donate(const Tensor& tensor) {
  MatrixOperand operand(tensor);
  operand.is_donated_ = true;
  return operand;
}

/// What a function gives in place of an error.
struct CheckedResult {
  /// NaN for each matrix that failed.
  Tensor result;
  /// An i32 for each matrix: 0, or else the pivot that failed, counted from 1 as in LAPACK. It is
  /// -1 if `cholesky_ex` met a number that is not finite.
  Tensor info;
};

/// The `x` of `matmul(a, x) == b`. `b` is one vector if it has one axis, and otherwise matrices
/// whose batch broadcasts with that of `a`. As in LAPACK, only a pivot of exactly 0 is an error.
Tensor solve(const MatrixOperand& a, const Tensor& b, const Output& out);
[[nodiscard]] inline Tensor solve(const MatrixOperand& a, const Tensor& b) {
  return solve(a, b, {});
}

/// The same, with a status for each system.
CheckedResult solve_ex(const MatrixOperand& a, const Tensor& b, const Output& out);
[[nodiscard]] inline CheckedResult solve_ex(const MatrixOperand& a, const Tensor& b) {
  return solve_ex(a, b, {});
}

struct TriangularOptions {
  /// Reads the upper triangle in place of the lower. The other one is ignored.
  bool upper = false;
  /// Takes the diagonal for ones.
  bool unit_diagonal = false;
};

/// `solve` for a triangular `a`.
Tensor solve_triangular(const MatrixOperand& a, const Tensor& b, const TriangularOptions& options,
                        const Output& out);
[[nodiscard]] inline Tensor solve_triangular(const MatrixOperand& a, const Tensor& b,
                                             const TriangularOptions& options = {}) {
  return solve_triangular(a, b, options, {});
}

/// The inverse. As in LAPACK, only a pivot of exactly 0 is an error.
Tensor inv(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline Tensor inv(const MatrixOperand& x) { return inv(x, {}); }
/// The same as `inv`.
inline Tensor inverse(const MatrixOperand& x, const Output& out) { return inv(x, out); }
[[nodiscard]] inline Tensor inverse(const MatrixOperand& x) { return inverse(x, {}); }

/// The same, with a status for each matrix.
CheckedResult inv_ex(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline CheckedResult inv_ex(const MatrixOperand& x) { return inv_ex(x, {}); }

struct LuResult {
  /// A permutation matrix.
  Tensor p;
  /// Lower triangular, with ones on its diagonal and as many columns as the shorter side.
  Tensor l;
  /// Upper triangular.
  Tensor u;
};

/// `x == p * l * u`, with partial pivoting. `x` may be singular or not square. `out` takes `p`.
LuResult lu(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline LuResult lu(const MatrixOperand& x) { return lu(x, {}); }

/// The determinant. It overflows or underflows only if its value does.
Tensor det(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline Tensor det(const MatrixOperand& x) { return det(x, {}); }

struct SlogdetResult {
  /// Of magnitude 1, or 0 for a determinant of 0.
  Tensor sign;
  /// Real.
  Tensor logabsdet;
};

/// The determinant as `sign * exp(logabsdet)`. `out` takes the sign.
SlogdetResult slogdet(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline SlogdetResult slogdet(const MatrixOperand& x) { return slogdet(x, {}); }

struct HermitianOptions {
  /// Reads the upper triangle in place of the lower. The other one is ignored.
  bool upper = false;
};

/// The lower triangular `l` with `l * lᴴ == x`; with `upper`, its conjugate transpose. A matrix
/// that is not positive definite is an error.
Tensor cholesky(const MatrixOperand& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline Tensor cholesky(const MatrixOperand& x, const HermitianOptions& options = {}) {
  return cholesky(x, options, {});
}

/// The same, with a status for each matrix.
CheckedResult cholesky_ex(const MatrixOperand& x, const HermitianOptions& options,
                          const Output& out);
[[nodiscard]] inline CheckedResult cholesky_ex(const MatrixOperand& x,
                                               const HermitianOptions& options = {}) {
  return cholesky_ex(x, options, {});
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
QrResult qr(const MatrixOperand& x, const QrOptions& options, const Output& out);
[[nodiscard]] inline QrResult qr(const MatrixOperand& x, const QrOptions& options = {}) {
  return qr(x, options, {});
}

struct SvdOptions {
  /// Makes `u` and `vh` square. Otherwise they have a vector for each singular value.
  bool full_matrices = false;
};

struct SvdResult {
  /// Orthonormal columns.
  Tensor u;
  /// Real, from the greatest down.
  Tensor s;
  /// Orthonormal rows.
  Tensor vh;
};

/// The singular value decomposition, `x == u * diag(s) * vh`. `out` takes `u`.
SvdResult svd(const MatrixOperand& x, const SvdOptions& options, const Output& out);
inline SvdResult svd(const MatrixOperand& x, const Output& out) { return svd(x, {}, out); }
template <class = void>  // so that `{}` is an output
[[nodiscard]] SvdResult svd(const MatrixOperand& x, const SvdOptions& options = {}) {
  return svd(x, options, {});
}
/// The `s` of `svd` alone.
Tensor svdvals(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline Tensor svdvals(const MatrixOperand& x) { return svdvals(x, {}); }

struct EighResult {
  /// Real, from the least up.
  Tensor eigenvalues;
  /// An orthonormal column for each eigenvalue.
  Tensor eigenvectors;
};

/// The eigendecomposition of a symmetric or Hermitian matrix. `out` takes the eigenvalues.
EighResult eigh(const MatrixOperand& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline EighResult eigh(const MatrixOperand& x, const HermitianOptions& options = {}) {
  return eigh(x, options, {});
}
/// The eigenvalues of `eigh` alone.
Tensor eigvalsh(const MatrixOperand& x, const HermitianOptions& options, const Output& out);
[[nodiscard]] inline Tensor eigvalsh(const MatrixOperand& x, const HermitianOptions& options = {}) {
  return eigvalsh(x, options, {});
}

/// Both are complex, and in no particular order.
struct EigResult {
  /// Those of a real matrix are real, or come in pairs of exact conjugates.
  Tensor eigenvalues;
  /// A column of length 1 for each eigenvalue.
  Tensor eigenvectors;
};

/// The eigenvalues and right eigenvectors of any square matrix. `out` takes the eigenvalues.
EigResult eig(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline EigResult eig(const MatrixOperand& x) { return eig(x, {}); }
/// The eigenvalues of `eig` alone.
Tensor eigvals(const MatrixOperand& x, const Output& out);
[[nodiscard]] inline Tensor eigvals(const MatrixOperand& x) { return eigvals(x, {}); }

}  // namespace tenon
