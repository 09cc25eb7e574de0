// A matrix as `p l u`, by recursion on halves with partial pivoting.
#pragma once

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

template <class T>
class Lu {
 public:
  using View = MatrixView<T>;

  /// `factors` holds `u`, and `l` without its diagonal of ones. Step `k` exchanged the rows `k` and
  /// `pivots[k]`.
  Lu(const Blas<T>& blas, const View& factors, int* pivots)
      : blas_(blas), factors_(factors), pivots_(pivots) {}

  /// Replaces a matrix with its factors. A pivot of 0 does not stop it.
  void factor() const {
    const Range steps{0, std::min(factors_.rows, factors_.columns)};
    factor_columns(steps);
    eliminate(steps, {steps.count, factors_.columns - steps.count});
  }

  /// Multiplies a row-major `x` by the inverse.
  void solve(const View& x) const {
    for (int64_t step = 0; step < x.rows; ++step) {
      if (pivots_[step] != step)
        std::swap_ranges(x.address(step, 0), x.address(step, x.columns),
                         x.address(pivots_[step], 0));
    }
    blas_.solve_left(factors_, TriangleKind::UnitLower, x);
    blas_.solve_left(factors_, TriangleKind::Upper, x);
  }

  /// Into a row-major matrix.
  void invert(const View& inverse) const {
    constexpr int64_t band = 64;
    const int64_t side = factors_.rows;
    const View transposed = inverse.transposed();
    fill_with_identity(transposed);
    // The inverse of `l` is lower triangular too, so each band of it starts at the diagonal.
    const Cost each = Cost::of_multiply_adds(band * side * side);
    parallel_for_each(blas_.threads(), divide_up(side, band), each, [&](int64_t index) {
      const Range columns = piece(index * band, band, side);
      blas_.solve_left(factors_.from(columns.first, columns.first), TriangleKind::UnitLower,
                       inverse.column_range(columns).from(columns.first, 0));
    });
    blas_.solve_left(factors_, TriangleKind::Upper, inverse);
    parallel_for_each(blas_.threads(), side, Cost::of_scalar_steps(side), [&](int64_t index) {
      T* row = transposed.column(index);
      for (int64_t step = side; step-- > 0;) std::swap(row[step], row[pivots_[step]]);
    });
  }

 private:
  static constexpr int64_t leaf_columns = 16;
  /// Up to this many elements, a panel is not worth the set-up of matrix products.
  static constexpr int64_t leaf_elements = 1024;

  /// Factors the columns from their diagonal down, and exchanges rows only within them.
  void factor_columns(Range columns) const {
    const int64_t height = factors_.rows - columns.first;
    if (columns.count <= leaf_columns || height * columns.count <= leaf_elements)
      return factor_leaf(columns);
    const Range left{columns.first, first_half(columns.count, leaf_columns)};
    const Range right{left.end(), columns.count - left.count};
    factor_columns(left);
    eliminate(left, right);
    factor_columns(right);
    exchange_rows(right, left);
  }

  /// Applies the steps of some columns to later ones.
  void eliminate(Range left, Range right) const {
    if (left.count == 0 || right.count == 0) return;
    const Range below{left.end(), factors_.rows - left.end()};
    exchange_rows(left, right);
    const View upper = factors_.part(left, right);
    blas_.solve_left(factors_.part(left, left), TriangleKind::UnitLower, upper);
    blas_.subtract_product(factors_.part(below, left), upper, factors_.part(below, right));
  }

  void factor_leaf(Range columns) const {
    const VectorKernels<T>& vectors = blas_.vectors();
    const View panel = factors_.column_range(columns);
    for (int64_t step = columns.first; step < columns.end(); ++step) {
      const View rest = panel.from(step, step - columns.first);
      const int64_t pivot = rest.rows == 1 ? step : step + vectors.iamax(rest.data, rest.rows);
      pivots_[step] = static_cast<int>(pivot);
      for (int64_t column = 0; pivot != step && column < panel.columns; ++column)
        std::swap(panel(step, column), panel(pivot, column));
      if (rest(0, 0) == T() || rest.rows == 1) continue;
      vectors.divide(rest.address(1, 0), rest.rows - 1, rest(0, 0));
      vectors.ger(rest.from(1, 1), rest.address(1, 0), rest.from(0, 1));
    }
  }

  void exchange_rows(Range steps, Range columns) const {
    parallel_for_each(blas_.threads(), columns.count, Cost::of_scalar_steps(steps.count),
                      [&](int64_t index) {
                        T* column = factors_.column(columns.first + index);
                        for (int64_t step = steps.first; step < steps.end(); ++step)
                          std::swap(column[step], column[pivots_[step]]);
                      });
  }

  Blas<T> blas_;
  View factors_;
  int* pivots_;
};

}  // namespace tenon::kernels
