// The Cholesky, QR, singular value and Hermitian eigenvalue decompositions.
#include <array>
#include <limits>
#include <optional>

#include "kernels/instantiate.hpp"
#include "kernels/linalg/divide_and_conquer.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

/// Copies the triangle that a Hermitian problem reads to a lower one, with zeros above. From an
/// upper triangle, that gives the conjugate of the matrix.
template <class T>
void load_triangle(const Blas<T>& blas, const MatrixView<T>& transposed_input, bool reads_upper,
                   const MatrixView<T>& matrix) {
  blas.copy(reads_upper ? transposed_input : transposed_input.transposed(), matrix);
  keep_lower_triangle(matrix);
}

/// Divides a matrix by a power of two, if the squares of its elements could overflow or lose
/// digits. Returns that divisor, or nothing if the matrix is not finite.
template <class T>
std::optional<RealOf<T>> scale_into_range(const Blas<T>& blas, const MatrixView<T>& matrix) {
  using Real = RealOf<T>;
  const Real least =
      std::sqrt(std::numeric_limits<Real>::min()) / std::numeric_limits<Real>::epsilon();
  const Real largest = blas.vectors().largest(matrix);
  if (std::isnan(largest)) return std::nullopt;
  if (largest == 0 || (largest >= least && largest <= 1 / least)) return 1;
  const Real divisor = power_of_two_below(largest < least ? largest / least : largest * least);
  for (int64_t column = 0; column < matrix.columns; ++column)
    blas.vectors().divide(matrix.column(column), matrix.rows, divisor);
  return divisor;
}

constexpr int64_t cholesky_leaf_side = 32;

template <class T>
bool factor_cholesky_leaf(const VectorKernels<T>& vectors, const MatrixView<T>& a) {
  std::array<T, cholesky_leaf_side> row;
  for (int64_t step = 0; step < a.columns; ++step) {
    const Range rest{step, a.rows - step};
    T* column = a.address(step, step);
    for (int64_t earlier = 0; earlier < step; ++earlier)
      row[earlier] = conjugated(a(step, earlier));
    vectors.gemv(a.part(rest, {0, step}), row.data(), -1, column);
    const RealOf<T> square = std::real(column[0]);
    if (!(square > 0)) return false;
    column[0] = std::sqrt(square);
    vectors.divide(column + 1, rest.count - 1, column[0]);
  }
  return true;
}

/// Replaces the lower triangle of a Hermitian matrix with its factor, and leaves the upper one
/// undefined. Returns false unless the matrix is positive definite.
template <class T>
bool factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a) {
  if (a.rows <= cholesky_leaf_side) return factor_cholesky_leaf(blas.vectors(), a);
  const int64_t half = first_half(a.rows, cholesky_leaf_side);
  const MatrixView<T> corner = a.top_left(half, half);
  const MatrixView<T> below = a.part({half, a.rows - half}, {0, half});
  if (!factor_cholesky(blas, corner)) return false;
  blas.solve_right(below, corner.adjoint(), TriangleKind::Upper);
  blas.subtract_lower_product(below, below.adjoint(), a.from(half, half));
  return factor_cholesky(blas, a.from(half, half));
}

template <class T>
class Cholesky : public TypedBatch<T> {
 public:
  explicit Cholesky(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        reads_upper_(problem.reads_upper),
        matrix_(this->plan.template matrix<T>(problem.rows, problem.rows)),
        result_(problem, 0, problem.dtype) {}

 private:
  Fault compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> matrix = entry[matrix_];
    load_triangle(blas, this->transposed_input(entry), reads_upper_, matrix);
    if (!blas.is_finite(matrix)) return Fault::NotFinite;
    if (!factor_cholesky(blas, matrix)) return Fault::NotPositiveDefinite;
    keep_lower_triangle(matrix);
    result_.store(entry, reads_upper_ ? matrix.transposed() : matrix);
    return Fault::None;
  }

  bool reads_upper_;
  ScratchMatrix<T> matrix_;
  ResultWriter result_;
};

template <class T>
class Qr : public TypedBatch<T> {
 public:
  explicit Qr(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        matrix_(this->plan.template matrix<T>(problem.rows, problem.columns)),
        scales_(this->plan.template array<T>(std::min(problem.rows, problem.columns))),
        columns_of_q_(this->plan.template matrix<T>(problem.rows, problem.width)),
        q_(problem, 0, problem.dtype),
        r_(problem, 1, problem.dtype) {}

 private:
  Fault compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const Householder<T> householder(blas);
    const MatrixView<T> matrix = entry[matrix_];
    blas.copy(this->transposed_input(entry).transposed(), matrix);
    if (!blas.is_finite(matrix)) return Fault::NotFinite;
    const Reflectors<T> reflectors = householder.factor_qr(matrix, entry[scales_]);
    if (!blas.is_finite(matrix)) return Fault::Overflow;
    const MatrixView<T> q = entry[columns_of_q_];
    householder.expand(reflectors, q);
    q_.store(entry, q);
    const MatrixView<T> r = matrix.top_left(q.columns, matrix.columns);
    keep_upper_triangle(r);
    r_.store(entry, r);
    return Fault::None;
  }

  ScratchMatrix<T> matrix_;
  ScratchArray<T> scales_;
  ScratchMatrix<T> columns_of_q_;
  ResultWriter q_;
  ResultWriter r_;
};

/// Vectors of the reduced matrix, which is real, and those that they become.
template <class T>
struct VectorScratch {
  VectorScratch(ScratchPlan& plan, int64_t rows, int64_t side)
      : reduced(plan.matrix<RealOf<T>>(side, side)), whole(plan.matrix<T>(rows, side)) {}

  MatrixView<RealOf<T>> identity(const Entry& entry) const {
    fill_with_identity(entry[reduced]);
    return entry[reduced];
  }

  /// Free until `arrange` is called.
  RealOf<T>* spare_square(const Entry& entry) const {
    return reinterpret_cast<RealOf<T>*>(entry[whole].data);
  }

  /// The reduced vectors in that order, with zeros below.
  MatrixView<T> arrange(const Entry& entry, const int* order) const {
    const MatrixView<RealOf<T>> source = entry[reduced];
    const MatrixView<T> arranged = entry[whole];
    for (int64_t column = 0; column < arranged.columns; ++column)
      std::copy_n(source.column(order[column]), source.rows, arranged.column(column));
    fill_with_zeros(arranged.from(source.rows, 0));
    return arranged;
  }

  ScratchMatrix<RealOf<T>> reduced;
  ScratchMatrix<T> whole;
};

/// What the two spectral decompositions need to find vectors, and to put them in order.
template <class Real>
class SpectralSolver {
 public:
  SpectralSolver(ScratchPlan& plan, int64_t side)
      : merge_(plan, side), order_(plan.array<int>(side)) {}

  DivideAndConquer<Real> start(const Entry& entry, SpareSquares<Real> spares) const {
    return DivideAndConquer<Real>({{kernels_, entry.threads}, merge_, entry.scratch, spares});
  }

  /// Sorts the main diagonal, and returns where each value was.
  const int* sort(const Entry& entry, const Diagonals<Real>& values, bool descends) const {
    int* order = entry[order_];
    sort_indices(values.main, values.side, order, descends);
    std::copy_n(values.main, values.side, values.off);
    for (int64_t index = 0; index < values.side; ++index)
      values.main[index] = values.off[order[index]];
    return order;
  }

 private:
  BlasKernels<Real> kernels_;
  MergeScratch<Real> merge_;
  ScratchArray<int> order_;
};

template <class Real>
void store_values(const Entry& entry, const ResultWriter& writer, const Diagonals<Real>& values,
                  Real scale) {
  for (int64_t index = 0; index < values.side; ++index) values.main[index] *= scale;
  writer.store_vector(entry, values.main, values.side);
}

/// A wide matrix is decomposed as its transpose, and a tall one as the R of its QR factorisation.
template <class T>
class Svd : public TypedBatch<T> {
 public:
  explicit Svd(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        is_wide_(problem.rows < problem.columns),
        height_(std::max(problem.rows, problem.columns)),
        side_(std::min(problem.rows, problem.columns)),
        matrix_(plan.template matrix<T>(height_, side_)),
        reduce_(plan, is_tall() ? side_ : height_, side_),
        s_(problem, problem.results.size() == 1 ? 0 : 1, real_dtype(problem.dtype)) {
    if (is_tall()) {
      qr_scales_ = plan.template array<T>(side_);
      r_ = plan.template matrix<T>(side_, side_);
    }
    if (problem.results.size() == 1) return;
    vectors_.emplace(Vectors{.solver = {plan, side_},
                             .left = {plan, height_, side_},
                             .right = {plan, side_, side_},
                             .u = {problem, 0, problem.dtype},
                             .vh = {problem, 2, problem.dtype}});
  }

 private:
  using Real = RealOf<T>;
  using Reduction = typename Bidiagonalisation<T>::Result;
  using TypedBatch<T>::plan;

  struct Vectors {
    SpectralSolver<Real> solver;
    VectorScratch<T> left;
    VectorScratch<T> right;
    ResultWriter u;
    ResultWriter vh;
  };

  bool is_tall() const { return height_ - side_ > std::max<int64_t>(side_ / 2, 32); }

  Fault compute(const Entry& entry) const override {
    if (side_ == 0) return Fault::None;
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> input = this->transposed_input(entry);
    MatrixView<T> matrix = entry[matrix_];
    blas.copy(is_wide_ ? input : input.transposed(), matrix);
    const std::optional<Real> scale = scale_into_range(blas, matrix);
    if (!scale) return Fault::NotFinite;
    Reflectors<T> q{};
    if (is_tall()) {
      q = Householder(blas).factor_qr(matrix, entry[qr_scales_]);
      blas.copy(matrix.top_left(side_, side_), entry[r_]);
      matrix = entry[r_];
      keep_upper_triangle(matrix);
    }
    const Reduction reduction = reduce_(blas, matrix, entry.scratch);
    const bool has_converged =
        vectors_ ? store_vectors(entry, reduction, q)
                 : DivideAndConquer<Real>::find_singular_values(reduction.bidiagonal);
    if (!has_converged) return Fault::NoConvergence;
    store_values(entry, s_, reduction.bidiagonal, *scale);
    return Fault::None;
  }

  /// `q` has no reflectors unless the matrix is tall.
  bool store_vectors(const Entry& entry, const Reduction& reduction, const Reflectors<T>& q) const {
    const auto& [solver, left, right, u, vh] = *vectors_;
    if (!solver.start(entry, {left.spare_square(entry), right.spare_square(entry)})
             .find_singular_vectors(reduction.bidiagonal, left.identity(entry),
                                    right.identity(entry)))
      return false;
    const int* order = solver.sort(entry, reduction.bidiagonal, true);
    const MatrixView<T> long_vectors = left.arrange(entry, order);
    const MatrixView<T> short_vectors = right.arrange(entry, order);
    const Blas<T> blas = this->blas_of(entry);
    const Householder<T> householder(blas);
    householder.apply(reduction.q, long_vectors.top_left(reduction.q.vectors.rows, side_));
    householder.apply(q, long_vectors);
    householder.apply(reduction.p, short_vectors.from(1, 0));
    blas.conjugate(short_vectors);
    u.store(entry, is_wide_ ? short_vectors : long_vectors);
    vh.store(entry, (is_wide_ ? long_vectors : short_vectors).transposed());
    return true;
  }

  bool is_wide_;
  int64_t height_;
  int64_t side_;
  ScratchMatrix<T> matrix_;
  ScratchArray<T> qr_scales_;
  ScratchMatrix<T> r_;
  Bidiagonalisation<T> reduce_;
  ResultWriter s_;
  std::optional<Vectors> vectors_;
};

template <class T>
class Eigh : public TypedBatch<T> {
 public:
  explicit Eigh(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        reads_upper_(problem.reads_upper),
        matrix_(plan.template matrix<T>(problem.rows, problem.rows)),
        reduce_(plan, problem.rows),
        eigenvalues_(problem, 0, real_dtype(problem.dtype)) {
    if (problem.results.size() == 1) return;
    vectors_.emplace(Vectors{.solver = {plan, problem.rows},
                             .scratch = {plan, problem.rows, problem.rows},
                             .result = {problem, 1, problem.dtype}});
  }

 private:
  using Real = RealOf<T>;
  using Reduction = typename Tridiagonalisation<T>::Result;
  using TypedBatch<T>::plan;

  struct Vectors {
    SpectralSolver<Real> solver;
    VectorScratch<T> scratch;
    ResultWriter result;
  };

  Fault compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> matrix = entry[matrix_];
    if (matrix.is_empty()) return Fault::None;
    load_triangle(blas, this->transposed_input(entry), reads_upper_, matrix);
    if (!blas.is_finite(matrix)) return Fault::NotFinite;
    // The imaginary parts of the diagonal are ignored, so they must not set the scale.
    for (int64_t index = 0; index < matrix.rows; ++index)
      matrix(index, index) = std::real(matrix(index, index));
    if (reads_upper_) blas.conjugate(matrix);
    const Real scale = scale_into_range(blas, matrix).value();
    const Reduction reduction = reduce_(blas, matrix, entry.scratch);
    const bool has_converged =
        vectors_ ? store_vectors(entry, reduction)
                 : DivideAndConquer<Real>::find_eigenvalues(reduction.tridiagonal);
    if (!has_converged) return Fault::NoConvergence;
    store_values(entry, eigenvalues_, reduction.tridiagonal, scale);
    return Fault::None;
  }

  bool store_vectors(const Entry& entry, const Reduction& reduction) const {
    const auto& [solver, scratch, result] = *vectors_;
    Real* spent_input = reinterpret_cast<Real*>(this->transposed_input(entry).data);
    if (!solver.start(entry, {scratch.spare_square(entry), spent_input})
             .find_eigenvectors(reduction.tridiagonal, scratch.identity(entry)))
      return false;
    const MatrixView<T> vectors =
        scratch.arrange(entry, solver.sort(entry, reduction.tridiagonal, false));
    Householder(this->blas_of(entry)).apply(reduction.q, vectors.from(1, 0));
    result.store(entry, vectors);
    return true;
  }

  bool reads_upper_;
  ScratchMatrix<T> matrix_;
  Tridiagonalisation<T> reduce_;
  ResultWriter eigenvalues_;
  std::optional<Vectors> vectors_;
};

struct Factory {
  template <Op op, DType dtype>
  static constexpr PrepareMatrices make() {
    using T = ElementOf<capability(op, dtype).via.value_or(dtype)>;
    using Steps = std::tuple<Cholesky<T>, Qr<T>, Svd<T>, Eigh<T>>;
    return prepare_batch<std::tuple_element_t<family::decomposition.index(op), Steps>>;
  }
};

}  // namespace

StepPointer prepare_decomposition(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, Factory, family::decomposition>(problem.op,
                                                                     problem.dtype)(problem);
}

}  // namespace tenon::kernels
