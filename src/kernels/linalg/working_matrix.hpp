// The column-major matrix that a factorisation overwrites: a copy of its operand, or the operand
// itself if that was donated.
#pragma once

#include <optional>

#include "kernels/linalg/matrix_batch.hpp"

namespace tenon::kernels {

/// Makes a row-major matrix without gaps column-major, with scratch for a sixteenth of it.
class InPlaceTranspose {
 public:
  InPlaceTranspose(ScratchPlan& plan, DType dtype, int64_t rows, int64_t columns);

  void operator()(std::byte* matrix, std::byte* scratch) const;

 private:
  void permute_pieces(std::byte* matrix, std::byte* scratch) const;

  DType dtype_;
  int64_t rows_;
  int64_t columns_;
  /// The rows of a band. Each band is transposed by itself, and its columns then move as pieces.
  int64_t height_;
  BlockCopy copy_;
  ScratchArray<std::byte> band_;
  ScratchArray<std::uint8_t> has_moved_;
};

template <class T>
class WorkingMatrix {
 public:
  using View = MatrixView<T>;

  /// With `transposes`, it holds the transpose of the operand.
  WorkingMatrix(ScratchPlan& plan, const MatrixProblem& problem, bool transposes = false)
      : WorkingMatrix(plan, transposes ? with_matrices_transposed(problem.input) : problem.input,
                      problem.is_donated) {}

  View load(const Entry& entry) const {
    if (!copy_) return in_place(entry);
    reader_.load(entry, entry[*copy_]);
    return entry[*copy_];
  }

  /// The same, where what lies above the diagonal does not matter.
  View load_lower_triangle(const Entry& entry) const {
    if (!copy_) return in_place(entry);
    const View matrix = entry[*copy_];
    for_each_square(entry.threads, rows_, columns_, [&](const Region& square) {
      if (square.rows.end() > square.columns.first)
        copy_square(reader_.transfer(), reader_.source(entry), matrix.block(), square);
    });
    return matrix;
  }

 private:
  static Layout with_matrices_transposed(Layout layout) {
    std::swap(layout.shape[-1], layout.shape[-2]);
    std::swap(layout.strides[-1], layout.strides[-2]);
    return layout;
  }

  WorkingMatrix(ScratchPlan& plan, const Layout& layout, bool is_donated)
      : reader_(layout, 0, dtype_of<T>), rows_(layout.shape[-2]), columns_(layout.shape[-1]) {
    if (!is_donated) {
      copy_ = plan.matrix<T>(rows_, columns_);
    } else if (std::min(rows_, columns_) > 1 && layout.strides[-2] != 1) {
      transpose_.emplace(plan, dtype_of<T>, rows_, columns_);
    }
  }

  View in_place(const Entry& entry) const {
    auto* const first = const_cast<std::byte*>(reader_.source(entry).data);
    if (transpose_) (*transpose_)(first, entry.scratch);
    return column_major(reinterpret_cast<T*>(first), rows_, columns_);
  }

  OperandReader reader_;
  int64_t rows_;
  int64_t columns_;
  std::optional<ScratchMatrix<T>> copy_;
  std::optional<InPlaceTranspose> transpose_;
};

/// Divides a matrix by a power of two, if the squares of its elements could overflow or lose
/// digits. Returns that divisor, or nothing if the matrix is not finite.
template <class T>
std::optional<RealOf<T>> scale_into_range(const Blas<T>& blas, const MatrixView<T>& matrix) {
  using Real = RealOf<T>;
  const Real least =
      std::sqrt(std::numeric_limits<Real>::min()) / std::numeric_limits<Real>::epsilon();
  const Real largest = blas.vectors().largest(matrix);
  if (std::isnan(largest)) return std::nullopt;
  if (largest == 0 || (largest >= least && largest <= 1 / least)) return 1;
  const Real divisor = power_of_two_below(largest < least ? largest / least : largest * least);
  for (int64_t column = 0; column < matrix.columns; ++column)
    blas.vectors().divide(matrix.column(column), matrix.rows, divisor);
  return divisor;
}

}  // namespace tenon::kernels
