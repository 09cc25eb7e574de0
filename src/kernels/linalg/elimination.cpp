// Everything that rests on triangles: given ones, or those of an LU factorisation.
#include <numeric>

#include "kernels/instantiate.hpp"
#include "kernels/linalg/determinant.hpp"
#include "kernels/linalg/lu.hpp"
#include "kernels/linalg/working_matrix.hpp"

namespace tenon::kernels {
namespace {

/// As in LAPACK, only an exact 0 on the diagonal makes a triangle singular.
template <class T>
Status status_of_triangle(const MatrixView<T>& matrix) {
  for (int64_t step = 0; step < matrix.rows; ++step) {
    if (matrix(step, step) == T()) return static_cast<Status>(step + 1);
  }
  return status::success;
}

template <class T>
class LuBatch : public TypedBatch<T> {
 public:
  explicit LuBatch(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        matrix_(this->plan, problem),
        pivots_(this->plan.template array<int>(problem.shorter_side())) {}

 protected:
  MatrixView<T> load(const Entry& entry) const { return matrix_.load(entry); }
  int* pivots(const Entry& entry) const { return entry[pivots_]; }

  Lu<T> factor(const Entry& entry, const MatrixView<T>& matrix) const {
    const Lu<T> lu(this->blas_of(entry), matrix, pivots(entry));
    lu.factor();
    return lu;
  }

  Status factor_finite(const Entry& entry, const MatrixView<T>& matrix) const {
    if (!this->blas_of(entry).is_finite(matrix)) return status::not_finite;
    factor(entry, matrix);
    return this->blas_of(entry).is_finite(matrix) ? status::success : status::overflow;
  }

 private:
  WorkingMatrix<T> matrix_;
  ScratchArray<int> pivots_;
};

template <class T>
class Solve : public LuBatch<T> {
 public:
  explicit Solve(const MatrixProblem& problem)
      : LuBatch<T>(problem), right_(problem.right, 1, problem.dtype), width_(problem.width) {}

 private:
  Status compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->load(entry);
    const Lu<T> lu = this->factor(entry, matrix);
    if (const Status fault = status_of_triangle(matrix)) return fault;
    const MatrixView<T> solution = first_result<T>(entry, matrix.rows, width_);
    right_.load(entry, solution);
    lu.solve(solution);
    return status::success;
  }

  OperandReader right_;
  int64_t width_;
};

template <class T>
class SolveTriangular : public TypedBatch<T> {
 public:
  explicit SolveTriangular(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        // An upper triangle is read as the lower one of the transpose.
        matrix_(this->plan, problem, problem.reads_upper),
        right_(problem.right, 1, problem.dtype),
        width_(problem.width),
        is_upper_(problem.reads_upper),
        has_unit_diagonal_(problem.has_unit_diagonal) {}

 private:
  Status compute(const Entry& entry) const override {
    const MatrixView<T> lower = matrix_.load_lower_triangle(entry);
    if (const Status fault = has_unit_diagonal_ ? status::success : status_of_triangle(lower))
      return fault;
    const MatrixView<T> solution = first_result<T>(entry, lower.rows, width_);
    right_.load(entry, solution);
    const TriangleKind kind = has_unit_diagonal_ ? TriangleKind::UnitLower : TriangleKind::Lower;
    this->blas_of(entry).solve_left(is_upper_ ? lower.transposed() : lower,
                                    is_upper_ ? transposed(kind) : kind, solution);
    return status::success;
  }

  WorkingMatrix<T> matrix_;
  OperandReader right_;
  int64_t width_;
  bool is_upper_;
  bool has_unit_diagonal_;
};

template <class T>
class Inverse : public LuBatch<T> {
 public:
  using LuBatch<T>::LuBatch;

 private:
  Status compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->load(entry);
    const Lu<T> lu = this->factor(entry, matrix);
    if (const Status fault = status_of_triangle(matrix)) return fault;
    lu.invert(first_result<T>(entry, matrix.rows, matrix.rows));
    return status::success;
  }
};

/// Its results are `p`, `l` and `u`.
template <class T>
class LuFactors : public LuBatch<T> {
 public:
  explicit LuFactors(const MatrixProblem& problem)
      : LuBatch<T>(problem),
        order_(this->plan.template array<int>(problem.rows())),
        triangle_(this->plan.template matrix<T>(problem.shorter_side(), problem.shorter_side())),
        l_(problem, 1, problem.dtype),
        u_(problem, 2, problem.dtype) {}

 private:
  Status compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->load(entry);
    if (const Status fault = this->factor_finite(entry, matrix)) return fault;
    store_permutation(entry, matrix.rows);
    // The square factor is copied out of the other.
    const MatrixView<T> square = entry[triangle_];
    this->blas_of(entry).copy(matrix.top_left(square.rows, square.rows), square);
    const bool is_wide = matrix.rows < matrix.columns;
    const MatrixView<T>& l = is_wide ? square : matrix;
    const MatrixView<T>& u = is_wide ? matrix : square;
    keep_lower_triangle(l);
    for (int64_t step = 0; step < square.rows; ++step) l(step, step) = 1;
    keep_upper_triangle(u);
    l_.store(entry, l);
    u_.store(entry, u);
    return status::success;
  }

  void store_permutation(const Entry& entry, int64_t rows) const {
    int* const order = entry[order_];
    std::iota(order, order + rows, 0);
    for (int64_t step = 0; step < triangle_.rows; ++step)
      std::swap(order[step], order[this->pivots(entry)[step]]);
    const MatrixView<T> p = first_result<T>(entry, rows, rows);
    fill_with_zeros(p.transposed());
    for (int64_t row = 0; row < rows; ++row) p(order[row], row) = 1;
  }

  ScratchArray<int> order_;
  ScratchMatrix<T> triangle_;
  ResultWriter l_;
  ResultWriter u_;
};

template <class T>
class Determinants : public LuBatch<T> {
 public:
  explicit Determinants(const MatrixProblem& problem)
      : LuBatch<T>(problem), first_(problem, 0, DType::C128) {
    if (problem.results.size() == 2) logarithm_ = ResultWriter(problem, 1, DType::F64);
  }

 private:
  Status compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->load(entry);
    if (const Status fault = this->factor_finite(entry, matrix)) return fault;
    Determinant product;
    for (int64_t step = 0; step < matrix.rows; ++step)
      product.multiply(this->pivots(entry)[step] != step ? -matrix(step, step)
                                                         : matrix(step, step));
    Determinant::Number first = logarithm_ ? product.sign() : product.value();
    first_.store_vector(entry, &first, 1);
    if (logarithm_) {
      double logarithm = product.logarithm();
      logarithm_->store_vector(entry, &logarithm, 1);
    }
    return status::success;
  }

  ResultWriter first_;
  std::optional<ResultWriter> logarithm_;
};

struct EliminationFactory {
  template <Op op, DType dtype>
  static constexpr PrepareMatrices make() {
    using T = ElementOf<whole_row(op, dtype).via.value_or(dtype)>;
    using Steps =
        std::tuple<Solve<T>, SolveTriangular<T>, Inverse<T>, LuFactors<T>, Determinants<T>>;
    return prepare_batch<std::tuple_element_t<family::elimination.index(op), Steps>>;
  }
};

}  // namespace

StepPointer prepare_elimination(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, EliminationFactory, family::elimination>(
      problem.op, problem.dtype)(problem);
}

}  // namespace tenon::kernels
