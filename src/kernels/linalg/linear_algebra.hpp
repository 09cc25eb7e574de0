// Batches of factorisations. Each matrix is copied into the workspace as its turn comes.
#pragma once

#include <cstdint>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

struct MatrixProblem {
  std::int64_t rows() const { return input.shape[-2]; }
  std::int64_t columns() const { return input.shape[-1]; }
  std::int64_t shorter_side() const { return std::min(rows(), columns()); }
  /// Those that are no status.
  std::size_t factor_count() const { return results.size() - (gives_status ? 1 : 0); }

  Op op;
  /// What it is computed in: f32, f64, c64 or c128.
  DType dtype;
  /// The matrices, and for a solve the right-hand sides. Both have the batch of the results.
  detail::Layout input;
  detail::Layout right = {};
  /// Whether the input is the workspace. It then has `dtype`, and each matrix has no gaps.
  bool is_donated = false;
  /// The dtype of each output; they are row-major. Their number chooses between the determinant and
  /// its sign and logarithm, between values alone and values with vectors, and between R and QR.
  std::vector<DType> results = {};
  /// Whether the last output takes an i32 `Status` for each matrix, in place of an error.
  bool gives_status = false;
  bool reads_upper = false;
  bool has_unit_diagonal = false;
  /// The columns of Q, of the long singular vectors, or of the right-hand sides.
  std::int64_t width = 0;
};

/// As LAPACK's `info`: a positive one is the number of the pivot that failed, counted from 1.
using Status = std::int32_t;
namespace status {
inline constexpr Status success = 0;
inline constexpr Status not_finite = -1;
inline constexpr Status overflow = -2;
inline constexpr Status no_convergence = -3;
}  // namespace status

/// Whether the elements and the workspace of one matrix can be counted in LAPACK's 32-bit integers.
/// That also keeps a few of its columns within a thread's tiles.
bool fits_lapack(const MatrixProblem& problem);

/// For any operation of the family.
detail::StepPointer prepare_matrices(const MatrixProblem& problem);

/// The longest side for `solve_one`.
inline constexpr std::int64_t most_direct_side = 4;
/// One small system, with no step. All are row-major, and without right-hand sides it gives the
/// inverse. Returns whether the matrix is regular.
bool solve_one(DType dtype, const std::byte* matrix, const std::byte* right, std::int64_t side,
               std::int64_t width, std::byte* solution);

}  // namespace tenon::kernels
