// The Cholesky, QR, singular value and Hermitian eigenvalue decompositions.
#include <array>
#include <limits>
#include <optional>

#include "kernels/instantiate.hpp"
#include "kernels/linalg/divide_and_conquer.hpp"
#include "kernels/linalg/working_matrix.hpp"

namespace tenon::kernels {
namespace {

/// Whether the lower triangle is.
template <class T>
bool is_triangle_finite(const Blas<T>& blas, const MatrixView<T>& a) {
  for (int64_t step = 0; step < a.rows; ++step) {
    if (!blas.is_finite(a.column_range({step, 1}).from(step, 0))) return false;
  }
  return true;
}

constexpr int64_t cholesky_leaf_side = 32;

template <class T>
Status factor_cholesky_leaf(const VectorKernels<T>& vectors, const MatrixView<T>& a) {
  std::array<T, cholesky_leaf_side> row;
  for (int64_t step = 0; step < a.columns; ++step) {
    const Range rest{step, a.rows - step};
    T* column = a.address(step, step);
    for (int64_t earlier = 0; earlier < step; ++earlier)
      row[earlier] = conjugated(a(step, earlier));
    vectors.gemv(a.part(rest, {0, step}), row.data(), -1, column);
    const RealOf<T> square = std::real(column[0]);
    if (!(square > 0)) return static_cast<Status>(step + 1);
    column[0] = std::sqrt(square);
    vectors.divide(column + 1, rest.count - 1, column[0]);
  }
  return status::success;
}

/// Replaces the lower triangle of a Hermitian matrix with its factor, and leaves the upper one
/// undefined.
template <class T>
Status factor_cholesky(const Blas<T>& blas, const MatrixView<T>& a) {
  if (a.rows <= cholesky_leaf_side) return factor_cholesky_leaf(blas.vectors(), a);
  const int64_t half = first_half(a.rows, cholesky_leaf_side);
  const MatrixView<T> corner = a.top_left(half, half);
  const MatrixView<T> below = a.part({half, a.rows - half}, {0, half});
  if (const Status fault = factor_cholesky(blas, corner)) return fault;
  blas.solve_right(below, corner.adjoint(), TriangleKind::Upper);
  blas.subtract_lower_product(below, below.adjoint(), a.from(half, half));
  const Status fault = factor_cholesky(blas, a.from(half, half));
  return fault == status::success ? fault : static_cast<Status>(fault + half);
}

/// From an upper triangle it factors the conjugate of the matrix, and gives the transposed factor.
template <class T>
class Cholesky : public TypedBatch<T> {
 public:
  explicit Cholesky(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        reads_upper_(problem.reads_upper),
        matrix_(this->plan, problem, reads_upper_) {}

 private:
  Status compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> matrix = matrix_.load_lower_triangle(entry);
    if (!is_triangle_finite(blas, matrix)) return status::not_finite;
    if (const Status fault = factor_cholesky(blas, matrix)) return fault;
    const MatrixView<T> result = first_result<T>(entry, matrix.rows, matrix.rows);
    const MatrixView<T> lower = reads_upper_ ? result.transposed() : result;
    for_each_square(entry.threads, matrix.rows, matrix.rows, [&](const Region& square) {
      const auto& [rows, columns] = square;
      if (rows.first < columns.first)
        return fill_with_zeros(reads_upper_ ? lower.part(rows, columns)
                                            : lower.part(rows, columns).transposed());
      if (rows.first == columns.first) keep_lower_triangle(matrix.part(rows, columns));
      copy_square(copy_, matrix.block(), lower.block(), square);
    });
    return status::success;
  }

  bool reads_upper_;
  WorkingMatrix<T> matrix_;
  Transfer copy_{dtype_of<T>, dtype_of<T>};
};

template <class T>
class Qr : public TypedBatch<T> {
 public:
  explicit Qr(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        matrix_(this->plan, problem),
        scales_(this->plan.template array<T>(problem.shorter_side())),
        width_(problem.width),
        r_(problem, problem.results.size() - 1, problem.dtype) {
    if (problem.results.size() == 1) return;
    columns_of_q_ = this->plan.template matrix<T>(problem.rows(), width_);
    q_.emplace(problem, 0, problem.dtype);
  }

 private:
  Status compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const Householder<T> householder(blas);
    const MatrixView<T> matrix = matrix_.load(entry);
    if (!blas.is_finite(matrix)) return status::not_finite;
    const Reflectors<T> reflectors = householder.factor_qr(matrix, entry[scales_]);
    const MatrixView<T> r = matrix.top_left(width_, matrix.columns);
    if (!blas.is_finite(r)) return status::overflow;
    if (q_) {
      householder.expand(reflectors, entry[columns_of_q_]);
      q_->store(entry, entry[columns_of_q_]);
    }
    keep_upper_triangle(r);
    r_.store(entry, r);
    return status::success;
  }

  WorkingMatrix<T> matrix_;
  ScratchArray<T> scales_;
  int64_t width_;
  ScratchMatrix<T> columns_of_q_;
  std::optional<ResultWriter> q_;
  ResultWriter r_;
};

/// Vectors of the reduced matrix, which is real, and those that they become.
template <class T>
struct VectorScratch {
  VectorScratch(ScratchPlan& plan, int64_t rows, int64_t side, int64_t width)
      : reduced(plan.matrix<RealOf<T>>(side, side)), whole(plan.matrix<T>(rows, width)) {}

  MatrixView<RealOf<T>> identity(const Entry& entry) const {
    fill_with_identity(entry[reduced]);
    return entry[reduced];
  }

  /// Free until `arrange` is called.
  RealOf<T>* spare_square(const Entry& entry) const {
    return reinterpret_cast<RealOf<T>*>(entry[whole].data);
  }

  /// The reduced vectors in that order, in the corner of the identity.
  MatrixView<T> arrange(const Entry& entry, const int* order) const {
    const MatrixView<RealOf<T>> source = entry[reduced];
    const MatrixView<T> arranged = entry[whole];
    for (int64_t column = 0; column < source.columns; ++column)
      std::copy_n(source.column(order[column]), source.rows, arranged.column(column));
    fill_with_zeros(arranged.from(source.rows, 0).column_range({0, source.columns}));
    fill_with_zeros(arranged.from(0, source.columns).row_range({0, source.rows}));
    fill_with_identity(arranged.from(source.rows, source.columns));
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
        is_wide_(problem.rows() < problem.columns()),
        height_(std::max(problem.rows(), problem.columns())),
        side_(problem.shorter_side()),
        matrix_(plan, problem, is_wide_),
        reduce_(plan, is_tall() ? side_ : height_, side_),
        s_(problem, problem.results.size() == 1 ? 0 : 1, real_dtype(problem.dtype)) {
    if (is_tall()) {
      qr_scales_ = plan.template array<T>(side_);
      r_ = plan.template matrix<T>(side_, side_);
    }
    if (problem.results.size() == 1) return;
    vectors_.emplace(Vectors{.solver = {plan, side_},
                             .left = {plan, height_, side_, problem.width},
                             .right = {plan, side_, side_, side_},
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

  Status compute(const Entry& entry) const override {
    if (side_ == 0) return store_identity(entry);
    const Blas<T> blas = this->blas_of(entry);
    MatrixView<T> matrix = matrix_.load(entry);
    const std::optional<Real> scale = scale_into_range(blas, matrix);
    if (!scale) return status::not_finite;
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
    if (!has_converged) return status::no_convergence;
    store_values(entry, s_, reduction.bidiagonal, *scale);
    return status::success;
  }

  /// For a matrix without elements.
  Status store_identity(const Entry& entry) const {
    if (vectors_)
      (is_wide_ ? vectors_->vh : vectors_->u).store(entry, vectors_->left.arrange(entry, nullptr));
    return status::success;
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
    householder.apply(reduction.q, is_tall() ? long_vectors.top_left(side_, side_) : long_vectors);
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
  WorkingMatrix<T> matrix_;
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
        matrix_(plan, problem, reads_upper_),
        reduce_(plan, problem.rows()),
        eigenvalues_(problem, 0, real_dtype(problem.dtype)) {
    if (problem.results.size() == 1) return;
    vectors_.emplace(Vectors{.solver = {plan, problem.rows()},
                             .scratch = {plan, problem.rows(), problem.rows(), problem.rows()},
                             .spare = plan.template matrix<Real>(problem.rows(), problem.rows()),
                             .result = {problem, 1, problem.dtype}});
  }

 private:
  using Real = RealOf<T>;
  using Reduction = typename Tridiagonalisation<T>::Result;
  using TypedBatch<T>::plan;

  struct Vectors {
    SpectralSolver<Real> solver;
    VectorScratch<T> scratch;
    ScratchMatrix<Real> spare;
    ResultWriter result;
  };

  Status compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> matrix = matrix_.load_lower_triangle(entry);
    if (matrix.is_empty()) return status::success;
    keep_lower_triangle(matrix);
    if (!blas.is_finite(matrix)) return status::not_finite;
    // The imaginary parts of the diagonal are ignored, so they must not set the scale.
    for (int64_t index = 0; index < matrix.rows; ++index)
      matrix(index, index) = std::real(matrix(index, index));
    if (reads_upper_) blas.conjugate(matrix);
    const Real scale = scale_into_range(blas, matrix).value();
    const Reduction reduction = reduce_(blas, matrix, entry.scratch);
    const bool has_converged =
        vectors_ ? store_vectors(entry, reduction)
                 : DivideAndConquer<Real>::find_eigenvalues(reduction.tridiagonal);
    if (!has_converged) return status::no_convergence;
    store_values(entry, eigenvalues_, reduction.tridiagonal, scale);
    return status::success;
  }

  bool store_vectors(const Entry& entry, const Reduction& reduction) const {
    const auto& [solver, scratch, spare, result] = *vectors_;
    if (!solver.start(entry, {scratch.spare_square(entry), entry[spare].data})
             .find_eigenvectors(reduction.tridiagonal, scratch.identity(entry)))
      return false;
    const MatrixView<T> vectors =
        scratch.arrange(entry, solver.sort(entry, reduction.tridiagonal, false));
    Householder(this->blas_of(entry)).apply(reduction.q, vectors.from(1, 0));
    result.store(entry, vectors);
    return true;
  }

  bool reads_upper_;
  WorkingMatrix<T> matrix_;
  Tridiagonalisation<T> reduce_;
  ResultWriter eigenvalues_;
  std::optional<Vectors> vectors_;
};

struct DecompositionFactory {
  template <Op op, DType dtype>
  static constexpr PrepareMatrices make() {
    using T = ElementOf<whole_row(op, dtype).via.value_or(dtype)>;
    using Steps = std::tuple<Cholesky<T>, Qr<T>, Svd<T>, Eigh<T>>;
    return prepare_batch<std::tuple_element_t<family::decomposition.index(op), Steps>>;
  }
};

}  // namespace

StepPointer prepare_decomposition(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, DecompositionFactory, family::decomposition>(
      problem.op, problem.dtype)(problem);
}

}  // namespace tenon::kernels
