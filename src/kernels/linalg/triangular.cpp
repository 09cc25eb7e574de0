#include "kernels/linalg/triangular.hpp"

#include <array>
#include <limits>

namespace tenon::kernels {
namespace {

constexpr int64_t leaf_columns = 16;
/// Up to this many elements, a panel is not worth the set-up of matrix products.
constexpr int64_t leaf_elements = 1024;

constexpr int64_t leaf_side = 32;

template <class T>
bool factor_leaf(const VectorKernels<T>& vectors, const MatrixView<T>& a) {
  std::array<T, leaf_side> row;
  for (int64_t step = 0; step < a.columns; ++step) {
    const Range rest{step, a.rows - step};
    T* column = a.address(step, step);
    for (int64_t earlier = 0; earlier < step; ++earlier)
      row[earlier] = conjugated(a(step, earlier));
    vectors.gemv(a.part(rest, {0, step}), row.data(), -1, column);
    const RealOf<T> square = std::real(column[0]);
    if (!(square > 0)) return false;
    column[0] = std::sqrt(square);
    vectors.divide(column + 1, rest.count - 1, column[0]);
  }
  return true;
}

}  // namespace

template <class T>
void Lu<T>::factor_columns(Range columns) const {
  const int64_t height = factors_.rows - columns.first;
  if (columns.count <= leaf_columns || height * columns.count <= leaf_elements)
    return factor_leaf(columns);
  const Range left{columns.first, first_half(columns.count, leaf_columns)};
  const Range right{left.end(), columns.count - left.count};
  const Range below{left.end(), factors_.rows - left.end()};
  factor_columns(left);
  exchange_rows(left, right);
  const View upper = factors_.part(left, right);
  blas_.solve_right(upper.transposed(), factors_.part(left, left).transposed(),
                    TriangleKind::UnitUpper);
  blas_.subtract_product(factors_.part(below, left), upper, factors_.part(below, right));
  factor_columns(right);
  exchange_rows(right, left);
}

template <class T>
void Lu<T>::factor_leaf(Range columns) const {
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

template <class T>
void Lu<T>::exchange_rows(Range steps, Range columns) const {
  parallel_for_each(blas_.threads(), columns.count, Cost::of_scalar_steps(steps.count),
                    [&](int64_t index) {
                      T* column = factors_.column(columns.first + index);
                      for (int64_t step = steps.first; step < steps.end(); ++step)
                        std::swap(column[step], column[pivots_[step]]);
                    });
}

template <class T>
bool Lu<T>::has_lost_pivot() const {
  const auto size = [](T value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); };
  constexpr auto epsilon = std::numeric_limits<RealOf<T>>::epsilon();
  for (int64_t step = 0; step < factors_.columns; ++step) {
    const RealOf<T> pivot = size(factors_(step, step));
    if (pivot == 0) return true;
    // No multiplier has a size over 2, which clears most pivots without a walk along their row.
    const View above = factors_.part({0, step}, {step, 1});
    if (step > leaf_columns &&
        pivot > 8 * epsilon * static_cast<RealOf<T>>(step) * blas_.vectors().largest(above))
      continue;
    RealOf<T> rounding = 0;
    for (int64_t earlier = 0; earlier < step; ++earlier)
      rounding += epsilon * size(factors_(step, earlier)) * size(above(earlier, 0));
    if (pivot < rounding) return true;
  }
  return false;
}

template <class T>
void Lu<T>::solve_lower(const View& x) const {
  blas_.solve_right(x, factors_, TriangleKind::UnitLower);
  for (int64_t step = x.columns; step-- > 0;) {
    if (pivots_[step] != step)
      std::swap_ranges(x.column(step), x.column(step) + x.rows, x.column(pivots_[step]));
  }
}

template <class T>
void Lu<T>::solve_right(const View& x) const {
  blas_.solve_right(x, factors_, TriangleKind::Upper);
  solve_lower(x);
}

template <class T>
void Lu<T>::invert(const View& inverse) const {
  constexpr int64_t band = 64;
  const int64_t side = factors_.rows;
  fill_with_identity(inverse);
  // The inverse of `u` is upper triangular too, so each band of it starts at the diagonal.
  const Cost each = Cost::of_multiply_adds(band * side * side);
  parallel_for_each(blas_.threads(), divide_up(side, band), each, [&](int64_t index) {
    const Range rows = piece(index * band, band, side);
    blas_.solve_right(inverse.row_range(rows).from(0, rows.first),
                      factors_.from(rows.first, rows.first), TriangleKind::Upper);
  });
  solve_lower(inverse);
}

template class Lu<float>;
template class Lu<double>;
template class Lu<std::complex<float>>;
template class Lu<std::complex<double>>;

template <class T>
bool factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a) {
  if (a.rows <= leaf_side) return factor_leaf(blas.vectors(), a);
  const int64_t half = first_half(a.rows, leaf_side);
  const MatrixView<T> corner = a.top_left(half, half);
  const MatrixView<T> below = a.part({half, a.rows - half}, {0, half});
  if (!factor_cholesky(blas, corner)) return false;
  blas.solve_right(below, corner.adjoint(), TriangleKind::Upper);
  blas.subtract_lower_product(below, below.adjoint(), a.from(half, half));
  return factor_cholesky(blas, a.from(half, half));
}

template bool factor_cholesky(const Blas<float>&, const MatrixView<float>&);
template bool factor_cholesky(const Blas<double>&, const MatrixView<double>&);
template bool factor_cholesky(const Blas<std::complex<float>>&,
                              const MatrixView<std::complex<float>>&);
template bool factor_cholesky(const Blas<std::complex<double>>&,
                              const MatrixView<std::complex<double>>&);

}  // namespace tenon::kernels
