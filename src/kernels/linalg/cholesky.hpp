// The Cholesky factorisation, by recursion on halves.
#pragma once

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// Replaces the lower triangle of a Hermitian matrix with its factor, and leaves the upper one
/// undefined. Returns false unless the matrix is positive definite.
template <class T>
bool factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a);

}  // namespace tenon::kernels
