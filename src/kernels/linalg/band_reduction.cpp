// Each reflector depends on the whole effect of the last, so half of the arithmetic is products of
// the matrix and a vector. The other half is put off for a panel of steps, and is then one matrix
// product, after Dongarra, Hammarling and Sorensen.
#include "kernels/linalg/band_reduction.hpp"

#include "kernels/linalg/banded_products.hpp"

namespace tenon::kernels {
namespace {

/// Each step adds two terms.
constexpr int64_t most_terms = 32;

/// `left rightᴴ`, which has yet to be subtracted from the matrix.
template <class T>
struct PendingUpdate {
  const VectorKernels<T>& vectors;
  MatrixView<T> left;
  MatrixView<T> right;

  PendingUpdate adjoint() const { return {vectors, right, left}; }
  /// Of the matrix from that element on.
  PendingUpdate from(int64_t row, int64_t column) const {
    return {vectors, left.from(row, 0), right.from(column, 0)};
  }
  /// Counts the next column of both factors in.
  void add_term() {
    ++left.columns;
    ++right.columns;
  }
  /// Whether there is no room for another step.
  bool is_full() const { return left.columns == most_terms; }
  void clear() { left.columns = right.columns = 0; }

  void subtract_first_column(T* y) const {
    std::array<T, most_terms> factors;
    for (int64_t term = 0; term < right.columns; ++term) factors[term] = conjugated(right(0, term));
    vectors.gemv(left, factors.data(), -1, y);
  }

  /// `y -= left rightᴴ x`
  void subtract_product(const T* x, T* y) const {
    std::array<T, most_terms> factors;
    vectors.adjoint_gemv(right, x, factors.data());
    vectors.gemv(left, factors.data(), -1, y);
  }
};

template <class T>
PendingUpdate<T> empty_update(const Blas<T>& blas, const ReductionScratch<T>& arrays,
                              std::byte* scratch) {
  PendingUpdate<T> update{blas.vectors(), arrays.left_terms.in(scratch),
                          arrays.right_terms.in(scratch)};
  update.clear();
  return update;
}

/// Copies the vector of a reflector from where `make_reflector` left it, with its 1.
template <class T>
void copy_reflector(const T* source, int64_t count, T* destination) {
  std::copy_n(source, count, destination);
  destination[0] = 1;
}

/// The steps that reduce a matrix to a bidiagonal one.
template <class T>
struct BidiagonalSteps {
  Householder<T> householder;
  BandedProducts<T> products;
  PendingUpdate<T> pending;
  MatrixView<T> a;
  typename Bidiagonalisation<T>::Result result;

  /// Clears the column below the diagonal.
  void reflect_column(int64_t step) {
    const int64_t height = a.rows - step;
    T* column = a.address(step, step);
    pending.from(step, step).subtract_first_column(column);
    const T scale = result.q.scales[step] = householder.make_reflector(column, height);
    result.bidiagonal.main[step] = std::real(column[0]);
    if (step + 1 == a.columns) return;
    const PendingUpdate<T> rest = pending.from(step, step + 1);
    T* vector = rest.left.column(rest.left.columns);
    T* image = rest.right.column(rest.right.columns);
    copy_reflector(column, height, vector);
    products.multiply_adjoint(a.from(step, step + 1), vector, image);
    rest.adjoint().subtract_product(vector, image);
    pending.vectors.scal(image, rest.right.rows, scale);
    pending.add_term();
  }

  /// Clears the row beyond the superdiagonal.
  void reflect_row(int64_t step) {
    const int64_t length = a.columns - step - 1;
    T* row = result.p.vectors.address(step, step);
    for (int64_t index = 0; index < length; ++index)
      row[index] = conjugated(a(step, step + 1 + index));
    pending.from(step, step + 1).adjoint().subtract_first_column(row);
    const T scale = result.p.scales[step] = householder.make_reflector(row, length);
    result.bidiagonal.off[step] = std::real(row[0]);
    const PendingUpdate<T> rest = pending.from(step + 1, step + 1);
    T* vector = rest.right.column(rest.right.columns);
    T* image = rest.left.column(rest.left.columns);
    copy_reflector(row, length, vector);
    products.multiply(a.from(step + 1, step + 1), vector, image);
    rest.subtract_product(vector, image);
    pending.vectors.scal(image, rest.left.rows, scale);
    pending.add_term();
  }
};

}  // namespace

template <class T>
ReductionScratch<T>::ReductionScratch(ScratchPlan& plan, int64_t rows, int64_t columns)
    : main(plan.array<RealOf<T>>(columns)),
      off(plan.array<RealOf<T>>(columns)),
      scales(plan.array<T>(columns)),
      left_terms(plan.matrix<T>(rows, std::min(most_terms, 2 * columns))),
      right_terms(plan.matrix<T>(columns, left_terms.columns)),
      partial_sums(plan.matrix<T>(rows, bands_for(rows * columns) - 1)) {}

template <class T>
auto Tridiagonalisation<T>::operator()(const Blas<T>& blas, const MatrixView<T>& a,
                                       std::byte* scratch) const -> Result {
  const int64_t side = a.rows;
  const Result result{arrays_.diagonals(scratch),
                      {a.part({1, side - 1}, {0, side - 1}), arrays_.scales.in(scratch)}};
  const BandedProducts<T> products(blas, arrays_.partial_sums.in(scratch));
  PendingUpdate<T> pending = empty_update(blas, arrays_, scratch);
  for (int64_t step = 0; step < side; ++step) {
    T* column = a.address(step, step);
    pending.from(step, step).subtract_first_column(column);
    result.tridiagonal.main[step] = std::real(column[0]);
    const int64_t length = side - step - 1;
    if (length == 0) break;
    const T scale = result.q.scales[step] = Householder(blas).make_reflector(column + 1, length);
    result.tridiagonal.off[step] = std::real(column[1]);

    // Reflecting both sides subtracts `vector imageᴴ + image vectorᴴ`.
    const PendingUpdate<T> rest = pending.from(step + 1, step + 1);
    const int64_t term = rest.left.columns;
    T* vector = rest.left.column(term);
    T* image = rest.right.column(term);
    copy_reflector(column + 1, length, vector);
    products.multiply_hermitian(a.from(step + 1, step + 1), vector, image);
    rest.subtract_product(vector, image);
    blas.vectors().scal(image, length, scale);
    const T overlap = scale * blas.dot(image, vector, length);
    blas.vectors().gemv(column_major(vector, length, 1), &overlap, -0.5, image);
    std::copy_n(image, length, rest.left.column(term + 1));
    std::copy_n(vector, length, rest.right.column(term + 1));
    pending.add_term();
    pending.add_term();
    if (!pending.is_full()) continue;
    const PendingUpdate<T> whole = pending.from(step + 1, step + 1);
    blas.subtract_lower_product(whole.left, whole.right.adjoint(), a.from(step + 1, step + 1));
    pending.clear();
  }
  return result;
}

template <class T>
auto Bidiagonalisation<T>::operator()(const Blas<T>& blas, const MatrixView<T>& a,
                                      std::byte* scratch) const -> Result {
  BidiagonalSteps<T> steps{
      .householder = Householder(blas),
      .products = {blas, arrays_.partial_sums.in(scratch)},
      .pending = empty_update(blas, arrays_, scratch),
      .a = a,
      .result = {.bidiagonal = arrays_.diagonals(scratch),
                 .q = {a, arrays_.scales.in(scratch)},
                 .p = {right_vectors_.in(scratch).top_left(a.columns - 1, a.columns - 1),
                       right_scales_.in(scratch)}}};
  for (int64_t step = 0; step + 1 < a.columns; ++step) {
    steps.reflect_column(step);
    steps.reflect_row(step);
    if (!steps.pending.is_full()) continue;
    const PendingUpdate<T> whole = steps.pending.from(step + 1, step + 1);
    blas.subtract_product(whole.left, whole.right.adjoint(), a.from(step + 1, step + 1));
    steps.pending.clear();
  }
  steps.reflect_column(a.columns - 1);
  return steps.result;
}

}  // namespace tenon::kernels
