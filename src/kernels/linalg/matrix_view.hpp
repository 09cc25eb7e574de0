// The matrices that the factorisations work on.
#pragma once

#include <complex>
#include <type_traits>

#include "kernels/block.hpp"

namespace tenon::kernels {

template <class T>
using RealOf = decltype(std::real(T()));
template <class T>
inline constexpr bool is_real_number = std::is_same_v<T, RealOf<T>>;
/// The real numbers in one element.
template <class T>
inline constexpr int64_t parts_of = is_real_number<T> ? 1 : 2;

/// Unlike `std::conj`, it leaves a real number real.
template <class T>
T conjugated(T value) {
  if constexpr (is_real_number<T>) {
    return value;
  } else {
    return std::conj(value);
  }
}

/// Strides count elements. A view is column-major if its `row_stride` is 1, which functions require
/// unless they say that they take any view.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t column_stride = 0;
  int64_t row_stride = 1;
  /// Whether the view stands for the conjugates of its elements.
  bool is_conjugated = false;

  /// The element as it is stored.
  T& operator()(int64_t row, int64_t column) const { return *address(row, column); }
  T value(int64_t row, int64_t column) const {
    return is_conjugated ? conjugated(*address(row, column)) : *address(row, column);
  }
  T* address(int64_t row, int64_t column) const {
    return data + (row * row_stride) + (column * column_stride);
  }
  T* column(int64_t index) const { return address(0, index); }
  bool is_empty() const { return rows == 0 || columns == 0; }

  MatrixView part(Range row_range, Range column_range) const {
    return {address(row_range.first, column_range.first),
            row_range.count,
            column_range.count,
            column_stride,
            row_stride,
            is_conjugated};
  }
  MatrixView row_range(Range range) const { return part(range, {0, columns}); }
  MatrixView column_range(Range range) const { return part({0, rows}, range); }
  MatrixView top_left(int64_t row_count, int64_t column_count) const {
    return part({0, row_count}, {0, column_count});
  }
  /// From that element to the bottom right.
  MatrixView from(int64_t row, int64_t column) const {
    return part({row, rows - row}, {column, columns - column});
  }

  MatrixView transposed() const {
    return {data, columns, rows, row_stride, column_stride, is_conjugated};
  }
  MatrixView adjoint() const {
    return {data, columns, rows, row_stride, column_stride, !is_conjugated};
  }
  /// With the last column first.
  MatrixView mirrored() const {
    return {column(columns - 1), rows, columns, -column_stride, row_stride, is_conjugated};
  }

  Block block() const {
    constexpr std::ptrdiff_t size = sizeof(T);
    return {reinterpret_cast<std::byte*>(data), row_stride * size, column_stride * size};
  }
};

template <class T>
MatrixView<T> column_major(T* data, int64_t rows, int64_t columns) {
  return {.data = data, .rows = rows, .columns = columns, .column_stride = rows};
}

template <class T>
void fill_with_zeros(const MatrixView<T>& matrix) {
  for (int64_t column = 0; column < matrix.columns; ++column)
    std::fill_n(matrix.column(column), matrix.rows, T());
}

template <class T>
void fill_with_identity(const MatrixView<T>& matrix) {
  fill_with_zeros(matrix);
  for (int64_t index = 0; index < std::min(matrix.rows, matrix.columns); ++index)
    matrix(index, index) = 1;
}

template <class T>
void keep_lower_triangle(const MatrixView<T>& matrix) {
  for (int64_t column = 1; column < matrix.columns; ++column)
    std::fill_n(matrix.column(column), std::min(column, matrix.rows), T());
}

template <class T>
void keep_upper_triangle(const MatrixView<T>& matrix) {
  for (int64_t column = 0; column < std::min(matrix.rows, matrix.columns); ++column)
    std::fill_n(matrix.address(column + 1, column), matrix.rows - column - 1, T());
}

}  // namespace tenon::kernels
