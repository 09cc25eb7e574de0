#include <limits>
#include <optional>

#include "kernels/linalg/lapack.hpp"
#include "kernels/linalg/rank_one_merge.hpp"

namespace tenon::kernels {
namespace {

template <class Real>
std::optional<SecularRoot<Real>> solve_by_lapack(const SecularEquation<Real>& equation,
                                                 int64_t index, Real* differences, Real* spare) {
  const auto count = static_cast<int>(equation.count);
  const int ordinal = static_cast<int>(index) + 1;
  // For two poles, laed4 gives a vector in place of the differences.
  if (!equation.is_squared && count == 2) return std::nullopt;
  Real root = 0;
  int info = 0;
  if (equation.is_squared) {
    lapack::lasd4<Real>(count, ordinal, equation.poles, equation.weights, differences,
                        equation.strength, root, spare, info);
  } else {
    lapack::laed4<Real>(count, ordinal, equation.poles, equation.weights, differences,
                        equation.strength, root, info);
  }
  const bool is_last = ordinal == count;
  const bool interlaces = differences[index] < 0 && (is_last || differences[index + 1] > 0);
  if (info != 0 || !interlaces) return std::nullopt;
  const int64_t nearest =
      is_last || -differences[index] <= differences[index + 1] ? index : index + 1;
  return SecularRoot<Real>{equation.poles[nearest], -differences[nearest]};
}

/// Slow but sure. LAPACK gives up on a few roots of badly scaled matrices.
template <class Real>
SecularRoot<Real> solve_by_bisection(const SecularEquation<Real>& equation, int64_t index,
                                     Real* terms) {
  const auto is_past_root = [&](SecularRoot<Real> guess) {
    equation.kernels.gaps(equation.poles, equation.count, guess, equation.is_squared, terms);
    equation.kernels.quotients(equation.weights, terms, equation.count, terms);
    return equation.strength * equation.blas.dot(terms, equation.weights, equation.count) >= -1;
  };
  const Real* pole = equation.poles + index;
  const bool is_last = index + 1 == equation.count;
  const Real reach = equation.is_squared ? std::sqrt(equation.strength) : equation.strength;
  // Bounds on the distance from the nearer pole.
  Real near = std::numeric_limits<Real>::min();
  Real far = is_last ? 2 * reach : (pole[1] - pole[0]) / 2;
  const bool is_above = is_last || is_past_root({pole[0], far});
  while (true) {
    const Real middle = far > 4 * near ? std::sqrt(near) * std::sqrt(far) : (near + far) / 2;
    const SecularRoot<Real> guess{pole[is_above ? 0 : 1], is_above ? middle : -middle};
    if (!(near < middle && middle < far)) return guess;
    (is_past_root(guess) == is_above ? far : near) = middle;
  }
}

}  // namespace

template <class Real>
Real SecularEquation<Real>::solve(int64_t index, Real* gaps, Real* spare) const {
  const std::optional<SecularRoot<Real>> found = solve_by_lapack(*this, index, gaps, spare);
  const SecularRoot<Real> root = found ? *found : solve_by_bisection(*this, index, spare);
  // LAPACK's differences gather the rounding of every step. They can then disagree on where the
  // root is, which costs the vectors their orthogonality.
  kernels.gaps(poles, count, root, is_squared, gaps);
  return root.pole + root.offset;
}

}  // namespace tenon::kernels
