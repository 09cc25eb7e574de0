// Householder reflectors `1 - scale * v vᴴ`, where `v` starts with a 1, and the QR factorisation.
#pragma once

#include <limits>
#include <utility>

#include "core/memory/tile_scope.hpp"
#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// A unitary matrix, as the product of one reflector for each column of `vectors`.
template <class T>
struct Reflectors {
  /// Each lies below the diagonal, which stands for its 1. There are no more columns than rows.
  MatrixView<T> vectors;
  T* scales;

  /// Those of `range`, without the rows that they leave alone.
  Reflectors part(Range range) const {
    return {vectors.column_range(range).from(range.first, 0), scales + range.first};
  }
};

/// Using reflectors changes the triangle above their vectors for a while.
template <class T>
class Householder {
 public:
  using View = MatrixView<T>;

  explicit Householder(const Blas<T>& blas) : blas_(blas) {}

  /// Returns the scale of the reflector whose adjoint takes `x` to a real multiple of the first
  /// axis, and leaves that multiple and the vector in `x`. As in LAPACK, the multiple's sign is
  /// opposite to that of `x[0]`, unless there is nothing to reflect.
  T make_reflector(T* x, int64_t count) const {
    using Real = RealOf<T>;
    using Limits = std::numeric_limits<Real>;
    const Real tail = count == 1 ? 0 : blas_.norm(x + 1, count - 1);
    if (tail == 0 && std::imag(x[0]) == 0) return 0;
    Real squares = std::norm(x[0]) + (tail * tail);
    Real unit = 1;
    if (squares < Limits::min() / Limits::epsilon() || squares > Limits::max()) {
      // A multiple has the same reflector, and no extreme numbers to spoil it.
      const Real largest = blas_.vectors().largest(column_major(x, count, 1));
      if (std::isnan(largest)) return largest;
      unit = power_of_two_below(largest);
      blas_.vectors().divide(x, count, unit);
      squares = std::real(blas_.dot(x, x, count));
    }
    const Real image = -std::copysign(std::sqrt(squares), std::real(x[0]));
    const T head = std::exchange(x[0], image * unit);
    blas_.vectors().divide(x + 1, count - 1, head - image);
    return (image - head) / image;
  }

  /// Leaves R in the upper triangle, and returns Q, which lies in the rest and in `scales`.
  Reflectors<T> factor_qr(const View& a, T* scales) const {
    factor_panels(a, scales, panel_width(a.columns));
    return {a.top_left(a.rows, std::min(a.rows, a.columns)), scales};
  }

  /// `a = q a`
  void apply(const Reflectors<T>& q, const View& a) const {
    const int64_t count = q.vectors.columns;
    const int64_t width = panel_width(a.columns);
    for (int64_t first = round_up(count, width) - width; first >= 0; first -= width)
      apply_panel(q.part(piece(first, width, count)), a.from(first, 0), false);
  }

  /// `a = qᴴ a`, for at most a panel of reflectors.
  void apply_adjoint(const Reflectors<T>& q, const View& a) const { apply_panel(q, a, true); }

  /// The first columns of `q`: at least one for each reflector.
  void expand(const Reflectors<T>& q, const View& columns) const {
    const int64_t count = q.vectors.columns;
    const int64_t width = panel_width(columns.columns);
    fill_with_identity(columns);
    // A panel leaves the columns before it as they are in the identity.
    for (int64_t first = round_up(count, width) - width; first >= 0; first -= width)
      apply_panel(q.part(piece(first, width, count)), columns.from(first, first), false);
  }

 private:
  /// A panel is factored in narrower panels, and those a column at a time.
  static constexpr int64_t narrow_panel = 16;

  /// The triangle of a panel costs arithmetic in proportion to its width, and a narrow panel makes
  /// shallow products.
  static int64_t panel_width(int64_t columns) { return columns > 512 ? 64 : 32; }

  static View take_matrix(TileScope& scope, int64_t rows, int64_t columns) {
    return column_major(scope.take_array<T>(rows * columns), rows, columns);
  }

  void factor_panels(const View& a, T* scales, int64_t width) const {
    const int64_t steps = std::min(a.rows, a.columns);
    for (int64_t first = 0; first < steps; first += width) {
      const Range columns = piece(first, width, steps);
      const Reflectors<T> panel = Reflectors<T>{a, scales}.part(columns);
      if (width == 1) {
        scales[first] = make_reflector(panel.vectors.data, panel.vectors.rows);
      } else {
        check_stop();
        factor_panels(panel.vectors, panel.scales, columns.count > narrow_panel ? narrow_panel : 1);
      }
      apply_panel(panel, a.from(first, columns.end()), true);
    }
  }

  /// For at most a panel of reflectors.
  void apply_panel(const Reflectors<T>& q, const View& a, bool is_adjoint) const {
    constexpr int64_t least_compact_side = 8;
    constexpr int64_t least_compact_elements = 1024;
    if (a.is_empty()) return;
    if (std::min(q.vectors.columns, a.columns) < least_compact_side ||
        a.rows * a.columns < least_compact_elements) {
      apply_each(q, a, is_adjoint);
    } else {
      apply_compact(q, a, is_adjoint);
    }
  }

  void apply_each(const Reflectors<T>& q, const View& a, bool is_adjoint) const {
    const int64_t count = q.vectors.columns;
    for (int64_t turn = 0; turn < count; ++turn) {
      const int64_t index = is_adjoint ? turn : count - 1 - turn;
      const T scale = q.scales[index];
      if (scale == T()) continue;
      check_stop();
      T* vector = q.vectors.address(index, index);
      const T diagonal = std::exchange(vector[0], 1);
      blas_.vectors().reflect(a.from(index, 0), vector, is_adjoint ? conjugated(scale) : scale);
      vector[0] = diagonal;
    }
  }

  void apply_compact(const Reflectors<T>& q, const View& a, bool is_adjoint) const {
    TileScope scope;
    const int64_t count = q.vectors.columns;
    const View top = q.vectors.top_left(count, count);
    const View saved = take_matrix(scope, count, count);
    blas_.copy(top, saved);
    keep_lower_triangle(top);
    for (int64_t index = 0; index < count; ++index) top(index, index) = 1;
    const View triangle = take_matrix(scope, count, count);
    form_triangle(q, triangle);
    blas_.split(a.columns, 2 * a.rows * count, [&](const Blas<T>& blas, Range columns) {
      TileScope own_scope;
      const View overlaps = take_matrix(own_scope, count, columns.count);
      const View amounts = take_matrix(own_scope, count, columns.count);
      blas.multiply(q.vectors.adjoint(), a.column_range(columns), overlaps);
      blas.multiply(is_adjoint ? triangle.adjoint() : triangle, overlaps, amounts);
      blas.subtract_product(q.vectors, amounts, a.column_range(columns));
    });
    blas_.copy(saved, top);
  }

  /// The triangle `t` of the compact WY form `q = 1 - v t vᴴ`. `q` has its ones and zeros in place.
  void form_triangle(const Reflectors<T>& q, const View& triangle) const {
    TileScope scope;
    const View overlaps = take_matrix(scope, triangle.rows, triangle.rows);
    blas_.multiply(q.vectors.adjoint(), q.vectors, overlaps);
    fill_with_zeros(triangle);
    for (int64_t index = 0; index < triangle.columns; ++index) {
      T* column = triangle.column(index);
      blas_.vectors().gemv(triangle.top_left(index, index), overlaps.column(index), -1, column);
      blas_.vectors().scal(column, index, q.scales[index]);
      column[index] = q.scales[index];
    }
  }

  Blas<T> blas_;
};

}  // namespace tenon::kernels
