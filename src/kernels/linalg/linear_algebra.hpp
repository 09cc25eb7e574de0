// Batches of factorisations. The inputs of these steps are row-major copies, which they overwrite.
#pragma once

#include <cstdint>
#include <vector>

#include "core/execution/step.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/dtype.hpp"
#include "tenon/shape.hpp"

namespace tenon::kernels {

struct MatrixProblem {
  Op op;
  /// Of the inputs: f32, f64, c64 or c128.
  DType dtype;
  /// Of the first input.
  Shape batch;
  std::int64_t rows;
  std::int64_t columns;
  /// The dtype of each output; they are row-major. Their number chooses between the determinant and
  /// its sign and logarithm, and between values alone and values with vectors.
  std::vector<DType> results = {};
  bool reads_upper = false;
  /// For a QR, the columns of Q. For a solve, those of the right-hand sides.
  std::int64_t width = 0;
  /// For a solve, the batch of the right-hand sides.
  Shape right_batch = {};
};

/// Whether the elements and the workspace of one matrix can be counted in LAPACK's 32-bit integers.
/// That also keeps a few of its columns within a thread's tiles.
bool fits_lapack(const MatrixProblem& problem);

/// A solve, inverse or determinant.
detail::StepPointer prepare_elimination(const MatrixProblem& problem);

/// A Cholesky, QR, singular value or Hermitian eigenvalue decomposition.
detail::StepPointer prepare_decomposition(const MatrixProblem& problem);

}  // namespace tenon::kernels
