#include "kernels/linalg/divide_and_conquer.hpp"

#include "core/parallel/fork.hpp"
#include "kernels/linalg/lapack.hpp"

namespace tenon::kernels {
namespace {

/// Up to this side, QR iteration is faster than another merge.
inline constexpr int64_t leaf_side = 16;

int narrowed(int64_t size) {
  return static_cast<int>(size);
}

template <class Real>
Diagonals<Real> part_of(const Diagonals<Real>& matrix, Range range) {
  return {matrix.main + range.first, matrix.off + range.first, range.count};
}

/// Runs one of LAPACK's iterations, which takes its `info`. Returns whether that converged.
template <class Real, class Iteration>
bool iterate(const Diagonals<Real>& matrix, const Iteration& iteration) {
  // MKL turns a block of subnormal numbers into NaN. The whole matrix was scaled far above those.
  for (int64_t index = 0; index + 1 < matrix.side; ++index) {
    if (std::abs(matrix.off[index]) < std::numeric_limits<Real>::min()) matrix.off[index] = 0;
  }
  int info = 0;
  const ForkGuard guard;
  iteration(info);
  return info == 0 && std::all_of(matrix.main, matrix.main + matrix.side,
                                  [](Real value) { return std::isfinite(value); });
}

/// Whether the squares of all elements but zeros, and the ratios of those, are far from underflow.
template <class Real>
bool is_safe_to_square(const Diagonals<Real>& matrix) {
  Real least = std::numeric_limits<Real>::max();
  Real greatest = 1;
  const auto note = [&](Real element) {
    if (element != 0) least = std::min(least, std::abs(element));
    greatest = std::max(greatest, std::abs(element));
  };
  std::for_each_n(matrix.main, matrix.side, note);
  std::for_each_n(matrix.off, matrix.side - 1, note);
  return least / greatest > std::sqrt(std::sqrt(std::numeric_limits<Real>::min()));
}

template <class Real>
bool iterate_tridiagonal(const Diagonals<Real>& matrix, const MatrixView<Real>& vectors) {
  std::array<Real, 2 * leaf_side> work;
  return iterate(matrix, [&](int& info) {
    lapack::steqr<Real>('I', narrowed(matrix.side), matrix.main, matrix.off, vectors.data,
                        narrowed(vectors.column_stride), work.data(), info, 1);
  });
}

/// Below this, a double has lost digits or soon will.
constexpr double least_safe =
    std::numeric_limits<double>::min() / std::numeric_limits<double>::epsilon();

/// Takes a pair to `(length, 0)`.
struct Givens {
  Givens(double first, double second) {
    const double square = (first * first) + (second * second);
    length = square > least_safe ? std::sqrt(square) : std::hypot(first, second);
    if (length < least_safe) return;
    cosine = first / length;
    sine = second / length;
  }

  template <class Real>
  void turn(Real& first, Real& second) const {
    const auto [c, s] = std::pair<Real, Real>(cosine, sine);
    std::tie(first, second) = std::pair((c * first) + (s * second), (c * second) - (s * first));
  }

  template <class Real>
  void turn_columns(const MatrixView<Real>& vectors, int64_t first, int64_t second) const {
    Real* __restrict one = vectors.column(first);
    Real* __restrict other = vectors.column(second);
    for (int64_t row = 0; row < vectors.rows; ++row) turn(one[row], other[row]);
  }

  double length;
  double cosine = 1;
  double sine = 0;
};

/// The singular vectors for a side up to `leaf_side`, by Golub and Kahan's iteration. LAPACK's own
/// neglects up to a hundred roundings, which would show in the residual.
template <class Real>
class BidiagonalQr {
 public:
  BidiagonalQr(const Diagonals<Real>& matrix, const MatrixView<Real>& left,
               const MatrixView<Real>& right)
      : left_(left), right_(right) {
    std::copy_n(matrix.main, matrix.side, main_.begin());
    std::copy_n(matrix.off, right.columns - 1, off_.begin());
    for (int64_t index = 0; index < matrix.side; ++index)
      floor_ = std::max(floor_, 1e-70 * (std::abs(main_[index]) + std::abs(off_[index])));
  }

  bool run(Real* values) {
    const int64_t side = left_.columns;
    if (right_.columns > side) clear_column(0, side);
    int64_t steps_left = 60 * side;
    for (int64_t last = side - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && !is_negligible(off_[first - 1], main_[first - 1], main_[first])) --first;
      if (first > 0) off_[first - 1] = 0;
      if (first == last) {
        --last;
      } else if (!split_at_zero(first, last)) {
        if (steps_left-- == 0) return false;
        chase_bulge(first, last);
      }
    }
    for (int64_t index = 0; index < side; ++index) {
      values[index] = static_cast<Real>(std::abs(main_[index]));
      Real* vector = right_.column(index);
      if (main_[index] < 0) std::transform(vector, vector + right_.rows, vector, std::negate());
    }
    return true;
  }

 private:
  bool is_negligible(double value, double before, double after) const {
    constexpr double rounding = std::numeric_limits<Real>::epsilon() / 2;
    return std::abs(value) <= floor_ + (rounding * (std::abs(before) + std::abs(after)));
  }

  /// Returns whether the block has a zero on its diagonal, and so falls apart.
  bool split_at_zero(int64_t first, int64_t last) {
    for (int64_t index = last; index >= first; --index) {
      if (!is_negligible(main_[index], index > first ? off_[index - 1] : 0, off_[index])) continue;
      main_[index] = 0;
      if (index == last) {
        clear_column(first, last);
      } else {
        clear_row(index, last);
      }
      return true;
    }
    return false;
  }

  /// The column has nothing on the diagonal.
  void clear_column(int64_t first, int64_t column) {
    double bulge = std::exchange(off_[column - 1], 0);
    for (int64_t index = column - 1; index >= first; --index) {
      const Givens rotation(main_[index], std::exchange(bulge, 0));
      main_[index] = rotation.length;
      if (index > first) rotation.turn(off_[index - 1], bulge);
      rotation.turn_columns(right_, index, column);
    }
  }

  /// The row has nothing on the diagonal.
  void clear_row(int64_t row, int64_t last) {
    double bulge = std::exchange(off_[row], 0);
    for (int64_t index = row + 1; index <= last; ++index) {
      const Givens rotation(main_[index], std::exchange(bulge, 0));
      main_[index] = rotation.length;
      rotation.turn(off_[index], bulge);
      rotation.turn_columns(left_, index, row);
    }
  }

  /// The first rotation of a step, with Wilkinson's shift from the last two rows.
  Givens shifted_start(int64_t first, int64_t last) const {
    std::array elements{main_[first], off_[first], main_[last - 1], off_[last - 1], main_[last]};
    const double scale =
        1 / std::abs(std::ranges::max(elements, {}, [](double x) { return std::abs(x); }));
    for (double& element : elements) element *= scale;
    const auto [top, beside_top, above, corner, bottom] = elements;
    const double half_gap = (((above + bottom) * (above - bottom)) + (corner * corner)) / 2;
    const double coupling = (bottom * corner) * (bottom * corner);
    const double shift =
        coupling /
        (half_gap + std::copysign(std::sqrt((half_gap * half_gap) + coupling), half_gap));
    return {((top + bottom) * (top - bottom)) + shift, top * beside_top};
  }

  void chase_bulge(int64_t first, int64_t last) {
    double above = 0;
    for (int64_t index = first; index < last; ++index) {
      const Givens across = index == first ? shifted_start(first, last)
                                           : Givens(off_[index - 1], std::exchange(above, 0));
      if (index > first) off_[index - 1] = across.length;
      double below = 0;
      across.turn(main_[index], off_[index]);
      across.turn(below, main_[index + 1]);
      across.turn_columns(right_, index, index + 1);
      const Givens down(main_[index], below);
      main_[index] = down.length;
      down.turn(off_[index], main_[index + 1]);
      down.turn(above, off_[index + 1]);
      down.turn_columns(left_, index, index + 1);
    }
  }

  std::array<double, leaf_side> main_{};
  std::array<double, leaf_side> off_{};
  /// What is negligible anywhere. The fourth powers of its ratios do not underflow.
  double floor_ = least_safe;
  MatrixView<Real> left_;
  MatrixView<Real> right_;
};

}  // namespace

template <class Real>
bool DivideAndConquer<Real>::find_eigenvalues(const Diagonals<Real>& matrix) {
  const int side = narrowed(matrix.side);
  return iterate(matrix, [&](int& info) {
    // sterf is the faster, but an underflow in its squares spoils even the greatest values.
    if (is_safe_to_square(matrix)) {
      lapack::sterf<Real>(side, matrix.main, matrix.off, info);
    } else {
      Real unused = 0;
      lapack::steqr<Real>('N', side, matrix.main, matrix.off, &unused, 1, &unused, info, 1);
    }
  });
}

template <class Real>
bool DivideAndConquer<Real>::find_singular_values(const Diagonals<Real>& matrix) {
  TileScope scope;
  Real* work = scope.take_array<Real>(4 * matrix.side);
  const auto without_vectors = [&](int& info) {
    lapack::lasdq<Real>('U', 0, narrowed(matrix.side), 0, 0, 0, matrix.main, matrix.off, work, 1,
                        work, 1, work, 1, work, info, 1);
  };
  if (!iterate(matrix, without_vectors)) return false;
  // The order in which lasdq leaves them is not the one that it documents.
  std::sort(matrix.main, matrix.main + matrix.side, std::greater<>());
  return true;
}

template <class Real>
bool DivideAndConquer<Real>::find_eigenvectors(const Diagonals<Real>& matrix, const View& vectors) {
  check_stop();
  if (matrix.side <= leaf_side) return iterate_tridiagonal(matrix, vectors);
  const Range first{0, matrix.side / 2};
  const Range second{first.count, matrix.side - first.count};
  const Real coupling = matrix.off[first.count - 1];
  matrix.main[first.count - 1] -= std::abs(coupling);
  matrix.main[second.first] -= std::abs(coupling);
  if (!find_eigenvectors(part_of(matrix, first), vectors.part(first, first)) ||
      !find_eigenvectors(part_of(matrix, second), vectors.part(second, second)))
    return false;
  merge_.merge_tridiagonal({matrix.main, vectors}, first.count, coupling);
  return true;
}

template <class Real>
bool DivideAndConquer<Real>::find_singular_vectors(const Diagonals<Real>& matrix, const View& left,
                                                   const View& right) {
  check_stop();
  if (matrix.side <= leaf_side) return BidiagonalQr<Real>(matrix, left, right).run(matrix.main);
  const int64_t middle = matrix.side / 2;
  const int64_t next = middle + 1;
  if (!find_singular_vectors(part_of(matrix, {0, middle}), left.top_left(middle, middle),
                             right.top_left(next, next)) ||
      !find_singular_vectors(part_of(matrix, {next, matrix.side - next}), left.from(next, next),
                             right.from(next, next)))
    return false;
  merge_.merge_bidiagonal({matrix.main, right, left}, middle, matrix.main[middle],
                          matrix.off[middle]);
  return true;
}

}  // namespace tenon::kernels
