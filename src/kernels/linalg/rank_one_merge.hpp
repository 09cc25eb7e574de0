// Joins the decompositions of two halves of a tridiagonal or bidiagonal matrix. In their bases the
// whole is a diagonal matrix and a term of rank one, whose values solve a secular equation. The
// method is Cuppen's, with Gu and Eisenstat's weights to keep the vectors orthogonal.
#pragma once

#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/scratch_plan.hpp"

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

/// Values in any order, with a column of vectors for each.
template <class Real>
struct Spectrum {
  Real* values;
  /// Eigenvectors, or right singular vectors. A wide matrix has its null vector after those.
  MatrixView<Real> right;
  /// Left singular vectors, or empty.
  MatrixView<Real> left = {};

  bool is_singular() const { return !left.is_empty(); }
  int64_t size() const { return is_singular() ? left.columns : right.columns; }
};

/// Fills `order` with the indices that sort the values. Equal ones keep their order.
template <class Real>
void sort_indices(const Real* values, int64_t count, int* order, bool descends = false) {
  for (int index = 0; index < count; ++index) order[index] = index;
  std::sort(order, order + count, [=](int one, int other) {
    return values[one] == values[other] ? one < other : (values[one] < values[other]) != descends;
  });
}

/// The rows in which a column of vectors is not 0.
enum class ColumnSupport : std::uint8_t { Top, Both, Bottom };

template <class Real>
struct MergeScratch {
  MergeScratch(ScratchPlan& plan, int64_t side)
      : reals(plan.matrix<Real>(side, 6)),
        indices(plan.matrix<int>(side, 4)),
        supports(plan.array<ColumnSupport>(side)) {}

  const SecularKernels<Real>& kernels = std::get<SecularKernels<Real>>(factorisation_kernels());
  ScratchMatrix<Real> reals;
  ScratchMatrix<int> indices;
  ScratchArray<ColumnSupport> supports;
};

/// Two arrays with room for the square of the whole side, which their owner does not need yet.
template <class Real>
struct SpareSquares {
  Real* first;
  Real* second;
};

/// The vectors of the halves lie on the diagonal of the spectrum's, with zeros elsewhere.
template <class Real>
class RankOneMerge {
 public:
  RankOneMerge(const Blas<Real>& blas, const MergeScratch<Real>& arrays, std::byte* scratch,
               SpareSquares<Real> spares);

  /// `coupling` stood between the halves, and its magnitude was taken from both its neighbours on
  /// the diagonal.
  void merge_tridiagonal(const Spectrum<Real>& spectrum, int64_t first_side, Real coupling);
  /// The row `middle` stood between the halves, with those two elements.
  void merge_bidiagonal(const Spectrum<Real>& spectrum, int64_t middle, Real main, Real off);

 private:
  /// Scales the values to under 2. Returns false if they are all 0, and so is `coupling`.
  bool begin(const Spectrum<Real>& spectrum, int64_t top_rows, Real coupling);
  void absorb_extra_column(Real weight);
  void finish();

  void deflate();
  bool deflate_if_close(int lower, int upper);
  void group_by_support();
  void solve_single();
  void solve();
  void find_roots();
  void recompute_weights();
  void form_right_vectors();
  void form_left_vectors();
  void update(const MatrixView<Real>& vectors) const;
  /// Calls `compute` for each root, on several threads.
  void for_each_root(FunctionRef<void(int64_t root, Real* spare_column)> compute) const;

  Blas<Real> blas_;
  const SecularKernels<Real>& kernels_;
  SpareSquares<Real> spares_;

  // These have an element for each column of the spectrum.
  Real* weights_;
  ColumnSupport* supports_;
  int* order_;
  /// The kept columns, grouped by their support, and then the deflated ones.
  int* sources_;

  // These have one for each column that is kept, from the least value up.
  int* kept_;
  /// Where the column is in `sources_`.
  int* slots_;
  Real* poles_;
  Real* unit_weights_;
  Real* exact_weights_;
  Real* roots_;
  Real* lengths_;

  Spectrum<Real> spectrum_{};
  int64_t top_rows_ = 0;
  Real unit_ = 1;
  Real tolerance_ = 0;
  /// The term of rank one is the outer product of the weights, over this.
  Real divisor_ = 1;
  int64_t kept_count_ = 0;
  /// The slots of the columns that reach into the top rows, and into the bottom ones.
  Range top_slots_;
  Range bottom_slots_;
  /// First each pole's distance from each root, and then the vectors of the secular problem.
  MatrixView<Real> mixing_;
};

}  // namespace tenon::kernels
