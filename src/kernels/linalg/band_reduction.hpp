// Reduces a matrix by reflectors to a real tridiagonal or bidiagonal one.
#pragma once

#include "kernels/linalg/householder.hpp"
#include "kernels/linalg/scratch_plan.hpp"

namespace tenon::kernels {

/// A symmetric tridiagonal matrix, or an upper bidiagonal one. Both arrays have room for `side`.
template <class Real>
struct Diagonals {
  Real* main;
  Real* off;
  int64_t side;
};

/// The memory that both reductions work in.
template <class T>
struct ReductionScratch {
  ReductionScratch(ScratchPlan& plan, int64_t rows, int64_t columns);

  Diagonals<RealOf<T>> diagonals(std::byte* scratch) const {
    return {main.in(scratch), off.in(scratch), right_terms.rows};
  }

  ScratchArray<RealOf<T>> main;
  ScratchArray<RealOf<T>> off;
  ScratchArray<T> scales;
  /// The factors of the update that a panel puts off.
  ScratchMatrix<T> left_terms;
  ScratchMatrix<T> right_terms;
  /// A column for each task of a matrix-vector product.
  ScratchMatrix<T> partial_sums;
};

template <class T>
class Tridiagonalisation {
 public:
  Tridiagonalisation(ScratchPlan& plan, int64_t side) : arrays_(plan, side, side) {}

  /// `a = q tridiagonal qᴴ`
  struct Result {
    Diagonals<RealOf<T>> tridiagonal;
    /// It leaves the first row alone, and acts on the rest.
    Reflectors<T> q;
  };

  /// Overwrites `a`, of which it reads the lower triangle.
  Result operator()(const Blas<T>& blas, const MatrixView<T>& a, std::byte* scratch) const;

 private:
  ReductionScratch<T> arrays_;
};

template <class T>
class Bidiagonalisation {
 public:
  /// For no more columns than rows.
  Bidiagonalisation(ScratchPlan& plan, int64_t rows, int64_t columns)
      : arrays_(plan, rows, columns),
        right_vectors_(plan.matrix<T>(columns, columns)),
        right_scales_(plan.array<T>(columns)) {}

  /// `a = q bidiagonal pᴴ`
  struct Result {
    Diagonals<RealOf<T>> bidiagonal;
    Reflectors<T> q;
    /// It leaves the first row alone, and acts on the rest.
    Reflectors<T> p;
  };

  /// Overwrites `a`.
  Result operator()(const Blas<T>& blas, const MatrixView<T>& a, std::byte* scratch) const;

 private:
  ReductionScratch<T> arrays_;
  ScratchMatrix<T> right_vectors_;
  ScratchArray<T> right_scales_;
};

}  // namespace tenon::kernels
