// Small matrices, one to each SIMD lane. A block has a row for each element of a matrix, in
// row-major order, and a column for each matrix.
#pragma once

#include <array>

#include "kernels/block.hpp"
#include "kernels/linalg/linear_algebra.hpp"

namespace tenon::kernels {

struct InterleavedMatrices {
  int64_t rows;
  int64_t columns;
  /// As in `MatrixProblem`.
  int64_t width;
  int64_t count;
  ConstBlock input;
  ConstBlock right = {};
  /// In the order of the public function, with null `data` for any that is not wanted. Eigenvalues
  /// and singular values are real. A determinant gives the factors of its product, and an SVD needs
  /// as many rows as columns, or more.
  std::array<Block, 3> results = {};
  /// One for each matrix.
  Status* statuses = nullptr;
};

using InterleavedKernel = void (*)(const InterleavedMatrices& matrices);

/// Null if the operation has none. Hermitian matrices are read from their lower triangle. No result
/// depends on the other matrices.
InterleavedKernel interleaved_kernel(Op op, DType dtype);

}  // namespace tenon::kernels
