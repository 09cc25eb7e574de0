// The equation whose roots are the values of a diagonal matrix and a term of rank one.
#pragma once

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// `1 + strength * sum(weights² / gaps) = 0`, where the gaps are `poles - root`, or for singular
/// values `poles² - root²`. One root follows each pole.
template <class Real>
struct SecularEquation {
  const Blas<Real>& blas;
  const SecularKernels<Real>& kernels;
  /// At least two, which rise strictly.
  const Real* poles;
  /// None is 0, and their norm is 1.
  const Real* weights;
  int64_t count;
  Real strength;
  bool is_squared;

  /// Returns a root, and leaves its gaps, each to nearly full precision. `spare` is as long.
  Real solve(int64_t index, Real* gaps, Real* spare) const;
};

}  // namespace tenon::kernels
