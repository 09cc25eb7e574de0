#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {
namespace {

/// The microkernel wants contiguous rows, so a column-major product is taken as its transpose.
template <class T>
BlockOperands operands_of(const MatrixView<T>& left, const MatrixView<T>& right,
                          const MatrixView<T>& out) {
  const bool is_transposed = out.row_stride == 1;
  const MatrixView<T> first = is_transposed ? right.transposed() : left;
  const MatrixView<T> second = is_transposed ? left.transposed() : right;
  return {.left = first.block(),
          .right = second.block(),
          .out = is_transposed ? out.transposed().block() : out.block(),
          .rows = first.rows,
          .columns = second.columns,
          .depth = first.columns,
          .conjugation = {first.is_conjugated, second.is_conjugated},
          .subtracts = false,
          .is_upper = false};
}

}  // namespace

template <class T>
T Blas<T>::dot(T* x, const T* y, int64_t count) const {
  T sum;
  vectors().adjoint_gemv(column_major(x, count, 1), y, &sum);
  return sum;
}

template <class T>
RealOf<T> Blas<T>::norm(T* x, int64_t count) const {
  using Limits = std::numeric_limits<Real>;
  // Above this, the squares that underflowed do not matter.
  constexpr Real least_safe = Limits::min() / (Limits::epsilon() * Limits::epsilon());
  const Real squares = std::real(dot(x, x, count));
  if (squares >= least_safe && squares <= Limits::max()) return std::sqrt(squares);
  const Real largest = vectors().largest(column_major(x, count, 1));
  if (!(largest > 0)) return largest;
  const Real scale = power_of_two_below(largest);
  std::array<T, 256> scaled;
  Real sum = 0;
  for (int64_t first = 0; first < count; first += std::ssize(scaled)) {
    const int64_t length = piece(first, std::ssize(scaled), count).count;
    std::copy_n(x + first, length, scaled.data());
    vectors().divide(scaled.data(), length, scale);
    sum += std::real(dot(scaled.data(), scaled.data(), length));
  }
  return scale * std::sqrt(sum);
}

template <class T>
void Blas<T>::copy(const View& source, const View& destination) const {
  if (source.is_empty()) return;
  kernels_.copy(source.block(), destination.block(), source.rows, source.columns);
}

template <class T>
void Blas<T>::conjugate(const View& a) const {
  for (int64_t column = 0; !is_real_number<T> && column < a.columns; ++column) {
    T* first = a.column(column);
    std::transform(first, first + a.rows, first, conjugated<T>);
  }
}

template <class T>
void Blas<T>::multiply(const View& left, const View& right, const View& out) const {
  kernels_.product(operands_of(left, right, out), threads_);
}

template <class T>
void Blas<T>::subtract_product(const View& left, const View& right, const View& out) const {
  BlockOperands operands = operands_of(left, right, out);
  operands.subtracts = true;
  kernels_.product(operands, threads_);
}

template <class T>
void Blas<T>::subtract_lower_product(const View& left, const View& right, const View& out) const {
  BlockOperands operands = operands_of(left, right, out);
  operands.subtracts = true;
  operands.is_upper = true;
  kernels_.product(operands, threads_);
}

template <class T>
void Blas<T>::solve_right(const View& x, const View& triangle, TriangleKind kind) const {
  if (x.is_empty()) return;
  split(x.rows, x.columns * x.columns / 2, [&](const Blas& blas, Range rows) {
    blas.solve_recursively(x.row_range(rows), triangle, kind);
  });
}

template <class T>
void Blas<T>::solve_left(const View& triangle, TriangleKind kind, const View& x) const {
  // A product would spend more on packing the triangle than on a few columns.
  if (x.columns > 2) return solve_right(x.transposed(), triangle.transposed(), transposed(kind));
  TileScope scope;
  const View vector = column_major(scope.take_array<T>(x.rows), x.rows, 1);
  for (int64_t column = 0; column < x.columns; ++column) {
    copy(x.column_range({column, 1}), vector);
    solve_vector(triangle, kind, vector.data);
    copy(vector, x.column_range({column, 1}));
  }
}

template <class T>
void Blas<T>::solve_vector(const View& triangle, TriangleKind kind, T* x) const {
  constexpr int64_t width = 8;
  const int64_t side = triangle.rows;
  const bool by_columns = triangle.row_stride == 1;
  for (int64_t done = 0; done < side; done += width) {
    const int64_t count = std::min(width, side - done);
    const Range own{is_lower(kind) ? done : side - done - count, count};
    const Range solved{is_lower(kind) ? 0 : own.end(), done};
    const Range rest{is_lower(kind) ? own.end() : 0, side - done - count};
    std::array<T, width> sums{};
    // The kernel conjugates the rows, so it gets the conjugates of the solved elements.
    if (!by_columns)
      vectors().adjoint_gemv(triangle.part(own, solved).transposed(), x + solved.first,
                             sums.data());
    for (int64_t turn = 0; turn < count; ++turn) {
      const int64_t row = is_lower(kind) ? own.first + turn : own.end() - 1 - turn;
      T value = x[row] - conjugated(sums[row - own.first]);
      for (int64_t earlier = 0; earlier < turn; ++earlier) {
        const int64_t column = is_lower(kind) ? own.first + earlier : own.end() - 1 - earlier;
        value -= triangle(row, column) * x[column];
      }
      x[row] = is_unit(kind) ? value : value / triangle(row, row);
    }
    if (by_columns) {
      vectors().gemv(triangle.part(rest, own), x + own.first, -1, x + rest.first);
    } else {
      conjugate(column_major(x + own.first, count, 1));
    }
  }
  if (!by_columns) conjugate(column_major(x, side, 1));
}

template <class T>
void Blas<T>::solve_recursively(const View& x, const View& triangle, TriangleKind kind) const {
  if (x.columns <= most_trsm_side) return solve_leaf(x, triangle, kind);
  Range early{0, first_half(x.columns, most_trsm_side)};
  Range late{early.count, x.columns - early.count};
  if (is_lower(kind)) std::swap(early, late);
  solve_recursively(x.column_range(early), triangle.part(early, early), kind);
  subtract_product(x.column_range(early), triangle.part(early, late), x.column_range(late));
  solve_recursively(x.column_range(late), triangle.part(late, late), kind);
}

template <class T>
void Blas<T>::solve_leaf(const View& x, const View& triangle, TriangleKind kind) const {
  if (x.row_stride != 1) {
    TileScope scope;
    const View columns = column_major(scope.take_array<T>(x.rows * x.columns), x.rows, x.columns);
    copy(x, columns);
    solve_leaf(columns, triangle, kind);
    copy(columns, x);
  } else if (is_lower(kind)) {
    // With its rows and columns reversed, a lower triangle is an upper one.
    vectors().trsm(x.mirrored(), triangle.mirrored().transposed().mirrored().transposed(),
                   is_unit(kind));
  } else {
    vectors().trsm(x, triangle, is_unit(kind));
  }
}

template <class T>
void Blas<T>::split(int64_t count, int64_t work,
                    FunctionRef<void(const Blas&, Range)> compute) const {
  constexpr int64_t granule = 32;
  if (count <= granule) return compute(*this, {0, count});
  ThreadPool alone(1);
  // Each part packs the operand that all of them share.
  const Grid grid{.rows = {.size = count, .most = 256, .granule = granule},
                  .columns = {.overhead = Cost::of_bytes(work * sizeof(T))},
                  .element = Cost::of_multiply_adds(2 * work)};
  parallel_tiles(threads_, grid,
                 [&](int64_t, const Region& part) { compute(Blas(kernels_, alone), part.rows); });
}

}  // namespace tenon::kernels
