// Joins the decompositions of two halves of a tridiagonal or bidiagonal matrix. In their bases the
// whole is a diagonal matrix and a term of rank one, whose values solve a secular equation. The
// method is Cuppen's, with Gu and Eisenstat's weights to keep the vectors orthogonal.
#pragma once

#include <limits>

#include "core/memory/tile_scope.hpp"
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
               SpareSquares<Real> spares)
      : blas_(blas),
        kernels_(arrays.kernels),
        spares_(spares),
        weights_(arrays.reals.in(scratch).column(0)),
        supports_(arrays.supports.in(scratch)),
        order_(arrays.indices.in(scratch).column(0)),
        sources_(arrays.indices.in(scratch).column(1)),
        kept_(arrays.indices.in(scratch).column(2)),
        slots_(arrays.indices.in(scratch).column(3)),
        poles_(arrays.reals.in(scratch).column(1)),
        unit_weights_(arrays.reals.in(scratch).column(2)),
        exact_weights_(arrays.reals.in(scratch).column(3)),
        roots_(arrays.reals.in(scratch).column(4)),
        lengths_(arrays.reals.in(scratch).column(5)) {}

  /// `coupling` stood between the halves, and its magnitude was taken from both its neighbours on
  /// the diagonal.
  void merge_tridiagonal(const Spectrum<Real>& spectrum, int64_t first_side, Real coupling) {
    if (coupling == 0) return;
    begin(spectrum, first_side, std::abs(coupling));
    const Real scaled = coupling / unit_;
    divisor_ = std::abs(scaled);
    for (int64_t column = 0; column < spectrum.size(); ++column) {
      weights_[column] = column < first_side ? divisor_ * spectrum.right(first_side - 1, column)
                                             : scaled * spectrum.right(first_side, column);
    }
    finish();
  }

  /// The row `middle` stood between the halves, with those two elements.
  void merge_bidiagonal(const Spectrum<Real>& spectrum, int64_t middle, Real main, Real off) {
    // The null vector of the first half is the pole at 0.
    spectrum.values[middle] = 0;
    if (!begin(spectrum, middle + 1, std::max(std::abs(main), std::abs(off)))) return;
    divisor_ = 1;
    const auto weight_of = [&](int64_t column) {
      return column <= middle ? main / unit_ * spectrum.right(middle, column)
                              : off / unit_ * spectrum.right(middle + 1, column);
    };
    for (int64_t column = 0; column < spectrum.size(); ++column)
      weights_[column] = weight_of(column);
    if (spectrum.right.columns > spectrum.size()) absorb_extra_column(weight_of(spectrum.size()));
    finish();
  }

 private:
  /// Scales the values to under 2. Returns false if they are all 0, and so is `coupling`.
  bool begin(const Spectrum<Real>& spectrum, int64_t top_rows, Real coupling) {
    const int64_t size = spectrum.size();
    const Real largest =
        std::max(coupling, blas_.vectors().largest(column_major(spectrum.values, size, 1)));
    if (largest == 0) return false;
    spectrum_ = spectrum;
    top_rows_ = top_rows;
    unit_ = power_of_two_below(largest);
    tolerance_ = 4 * std::numeric_limits<Real>::epsilon() * (largest / unit_);
    blas_.vectors().divide(spectrum.values, size, unit_);
    std::fill(supports_, supports_ + top_rows, ColumnSupport::Top);
    std::fill(supports_ + top_rows, supports_ + size, ColumnSupport::Bottom);
    return true;
  }

  /// Turns the null vectors of both halves, so that the second is one of the whole.
  void absorb_extra_column(Real weight) {
    const int64_t middle = top_rows_ - 1;
    if (std::abs(weight) <= tolerance_) return;
    const Real length = std::hypot(weights_[middle], weight);
    const MatrixView<Real>& vectors = spectrum_.right;
    kernels_.rot(vectors.column(middle), vectors.column(spectrum_.size()), vectors.rows,
                 weights_[middle] / length, weight / length);
    weights_[middle] = length;
    supports_[middle] = ColumnSupport::Both;
  }

  void finish() {
    deflate();
    if (kept_count_ == 1) solve_single();
    if (kept_count_ > 1) solve();
    blas_.vectors().scal(spectrum_.values, spectrum_.size(), unit_);
  }

  /// Sets aside the columns that are vectors of the whole already, to within the tolerance. The
  /// poles of the rest are distinct, and their weights are not 0.
  void deflate() {
    const int64_t size = spectrum_.size();
    sort_indices(spectrum_.values, size, order_);
    // The pole at 0 always stays, and takes part in no rotation.
    const int64_t fixed = spectrum_.is_singular() ? 1 : 0;
    const int origin = spectrum_.is_singular() ? static_cast<int>(top_rows_) - 1 : -1;
    kept_[0] = origin;
    kept_count_ = fixed;
    int* deflated = sources_ + size;
    for (int64_t rank = 0; rank < size; ++rank) {
      const int column = order_[rank];
      if (column == origin) continue;
      if (std::abs(weights_[column]) <= tolerance_) {
        *--deflated = column;
        continue;
      }
      if (kept_count_ > fixed && deflate_if_close(kept_[kept_count_ - 1], column))
        *--deflated = kept_[--kept_count_];
      kept_[kept_count_++] = column;
    }
  }

  /// Rotates the weight of `lower` into that of `upper`, if that leaves the matrix nearly diagonal.
  bool deflate_if_close(int lower, int upper) {
    const Real length =
        std::sqrt((weights_[lower] * weights_[lower]) + (weights_[upper] * weights_[upper]));
    const Real cosine = weights_[upper] / length;
    const Real sine = weights_[lower] / length;
    const Real gap = spectrum_.values[upper] - spectrum_.values[lower];
    if (std::abs(gap * cosine * sine) > tolerance_) return false;
    for (const MatrixView<Real>& vectors : {spectrum_.right, spectrum_.left}) {
      if (!vectors.is_empty())
        kernels_.rot(vectors.column(upper), vectors.column(lower), vectors.rows, cosine, sine);
    }
    const Real low = spectrum_.values[lower];
    spectrum_.values[lower] = low + (gap * sine * sine);
    spectrum_.values[upper] = low + (gap * cosine * cosine);
    weights_[upper] = length;
    if (supports_[lower] != supports_[upper]) supports_[upper] = ColumnSupport::Both;
    return true;
  }

  /// With the columns in this order, the products of `update` skip the blocks of zeros.
  void group_by_support() {
    int slot = 0;
    const auto place = [&](ColumnSupport support) {
      for (int64_t index = 0; index < kept_count_; ++index) {
        if (supports_[kept_[index]] != support) continue;
        slots_[index] = slot;
        sources_[slot++] = kept_[index];
      }
    };
    place(ColumnSupport::Top);
    bottom_slots_ = {slot, kept_count_ - slot};
    place(ColumnSupport::Both);
    top_slots_ = {0, slot};
    place(ColumnSupport::Bottom);
  }

  void solve_single() {
    const int column = kept_[0];
    const Real weight = weights_[column];
    if (spectrum_.is_singular()) {
      spectrum_.values[column] = std::abs(weight);
      if (weight < 0) blas_.vectors().scal(spectrum_.left.column(column), spectrum_.left.rows, -1);
    } else {
      spectrum_.values[column] += weight * weight / divisor_;
    }
  }

  void solve() {
    for (int64_t index = 0; index < kept_count_; ++index) {
      poles_[index] = spectrum_.values[kept_[index]];
      unit_weights_[index] = weights_[kept_[index]];
    }
    if (spectrum_.is_singular()) {
      // The pole at 0 cannot be deflated, so it is given a weight and some room.
      if (std::abs(unit_weights_[0]) < tolerance_) unit_weights_[0] = tolerance_;
      poles_[1] = std::max(poles_[1], tolerance_ / 2);
    }
    mixing_ = column_major(spares_.second, kept_count_, kept_count_);
    find_roots();
    group_by_support();
    recompute_weights();
    form_right_vectors();
    update(spectrum_.right);
    if (spectrum_.is_singular()) {
      form_left_vectors();
      update(spectrum_.left);
    }
    const int64_t size = spectrum_.size();
    for (int64_t slot = kept_count_; slot < size; ++slot)
      roots_[slot] = spectrum_.values[sources_[slot]];
    std::copy_n(roots_, size, spectrum_.values);
  }

  void find_roots() {
    const Real length = blas_.norm(unit_weights_, kept_count_);
    blas_.vectors().divide(unit_weights_, kept_count_, length);
    const SecularEquation<Real> equation{.blas = blas_,
                                         .kernels = kernels_,
                                         .poles = poles_,
                                         .weights = unit_weights_,
                                         .count = kept_count_,
                                         .strength = length * length / divisor_,
                                         .is_squared = spectrum_.is_singular()};
    for_each_root([&](int64_t root, Real* spare_column) {
      roots_[root] = equation.solve(root, mixing_.column(root), spare_column);
    });
  }

  /// Finds the weights for which the computed roots are exact, by Löwner's formula.
  void recompute_weights() {
    std::fill_n(exact_weights_, kept_count_, Real{1});
    kernels_.multiply_by_ratios(exact_weights_, mixing_, poles_, spectrum_.is_singular());
    for (int64_t index = 0; index < kept_count_; ++index) {
      exact_weights_[index] =
          std::copysign(std::sqrt(std::abs(exact_weights_[index])), unit_weights_[index]);
    }
  }

  void form_right_vectors() {
    for_each_root([&](int64_t root, Real* vector) {
      Real* column = mixing_.column(root);
      kernels_.quotients(exact_weights_, column, kept_count_, vector);
      lengths_[root] = blas_.norm(vector, kept_count_);
      blas_.vectors().divide(vector, kept_count_, lengths_[root]);
      for (int64_t index = 0; index < kept_count_; ++index) column[slots_[index]] = vector[index];
    });
  }

  /// Each is the matrix times the right one. The secular equation gives the element of the middle
  /// row.
  void form_left_vectors() {
    // The weights are no longer needed.
    Real* slotted_poles = weights_;
    for (int64_t index = 0; index < kept_count_; ++index)
      slotted_poles[slots_[index]] = poles_[index];
    for_each_root([&](int64_t root, Real* /*spare_column*/) {
      Real* column = mixing_.column(root);
      kernels_.multiply(column, slotted_poles, kept_count_);
      column[slots_[0]] = -1 / lengths_[root];
      blas_.vectors().divide(column, kept_count_, blas_.norm(column, kept_count_));
    });
  }

  /// Leaves the vectors of the roots first, and then the deflated ones.
  void update(const MatrixView<Real>& vectors) const {
    const int64_t size = spectrum_.size();
    const MatrixView<Real> gathered = column_major(spares_.first, vectors.rows, size);
    for (int64_t slot = 0; slot < size; ++slot)
      std::copy_n(vectors.column(sources_[slot]), vectors.rows, gathered.column(slot));
    const auto mix = [&](Range rows, Range slots) {
      blas_.multiply(gathered.part(rows, slots), mixing_.row_range(slots),
                     vectors.part(rows, {0, kept_count_}));
    };
    mix({0, top_rows_}, top_slots_);
    mix({top_rows_, vectors.rows - top_rows_}, bottom_slots_);
    blas_.copy(gathered.from(0, kept_count_), vectors.from(0, kept_count_));
  }

  /// Calls `compute` for each root, on several threads.
  void for_each_root(FunctionRef<void(int64_t, Real*)> compute) const {
    parallel_for(blas_.threads(), kept_count_, Cost::of_scalar_steps(kept_count_),
                 [&](Range roots) {
                   TileScope scope;
                   Real* spare_column = scope.take_array<Real>(kept_count_);
                   for (int64_t root = roots.first; root < roots.end(); ++root)
                     compute(root, spare_column);
                 });
  }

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
