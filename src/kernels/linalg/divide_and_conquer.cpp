#include "kernels/linalg/divide_and_conquer.hpp"

#include <array>
#include <limits>

#include "core/memory/tile_scope.hpp"
#include "core/parallel/fork.hpp"
#include "kernels/linalg/lapack.hpp"

namespace tenon::kernels {
namespace {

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
  if (matrix.side <= leaf_side) return iterate_bidiagonal(matrix, left, right);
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

template class DivideAndConquer<float>;
template class DivideAndConquer<double>;

}  // namespace tenon::kernels
