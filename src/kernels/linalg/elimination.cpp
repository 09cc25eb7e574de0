// Everything that rests on an LU factorisation. A row-major matrix is factored where it lies, as
// its column-major transpose, which has the same determinant and the transposed inverse.
#include <limits>
#include <numbers>
#include <optional>

#include "core/axes.hpp"
#include "core/execution/sequence.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

using C128 = std::complex<double>;

constexpr int64_t leaf_columns = 16;
/// Up to this many elements, a panel is not worth the set-up of matrix products.
constexpr int64_t leaf_elements = 1024;

/// A square matrix as `p l u`, by recursion on halves with partial pivoting. Step `k` exchanged the
/// rows `k` and `pivots[k]`.
template <class T>
class Lu {
 public:
  using View = MatrixView<T>;

  /// `factors` holds `u`, and `l` without its diagonal of ones.
  Lu(const Blas<T>& blas, const View& factors, int* pivots)
      : blas_(blas), factors_(factors), pivots_(pivots) {}

  /// Replaces a matrix with its factors. A pivot of 0 does not stop it.
  void factor() const { factor_columns({0, factors_.columns}); }
  /// Whether a pivot is 0, or under the rounding of the terms that were taken from it. Unlike a
  /// condition number, that does not count a badly scaled matrix as singular.
  bool has_lost_pivot() const {
    const auto size = [](T value) {
      return std::abs(std::real(value)) + std::abs(std::imag(value));
    };
    constexpr auto epsilon = std::numeric_limits<RealOf<T>>::epsilon();
    for (int64_t step = 0; step < factors_.columns; ++step) {
      const RealOf<T> pivot = size(factors_(step, step));
      if (pivot == 0) return true;
      // No multiplier has a size over 2, which clears most pivots without a walk along their row.
      const View above = factors_.part({0, step}, {step, 1});
      if (step > leaf_columns &&
          pivot > 8 * epsilon * static_cast<RealOf<T>>(step) * blas_.vectors().largest(above))
        continue;
      RealOf<T> rounding = 0;
      for (int64_t earlier = 0; earlier < step; ++earlier)
        rounding += epsilon * size(factors_(step, earlier)) * size(above(earlier, 0));
      if (pivot < rounding) return true;
    }
    return false;
  }

  /// Multiplies `x` by the inverse, from the right.
  void solve_right(const View& x) const {
    blas_.solve_right(x, factors_, TriangleKind::Upper);
    solve_lower(x);
  }

  void invert(const View& inverse) const {
    constexpr int64_t band = 64;
    const int64_t side = factors_.rows;
    fill_with_identity(inverse);
    // The inverse of `u` is upper triangular too, so each band of it starts at the diagonal.
    const Cost each = Cost::of_multiply_adds(band * side * side);
    parallel_for_each(blas_.threads(), divide_up(side, band), each, [&](int64_t index) {
      const Range rows = piece(index * band, band, side);
      blas_.solve_right(inverse.row_range(rows).from(0, rows.first),
                        factors_.from(rows.first, rows.first), TriangleKind::Upper);
    });
    solve_lower(inverse);
  }

 private:
  /// Factors the columns from their diagonal down, and exchanges rows only within them.
  void factor_columns(Range columns) const {
    const int64_t height = factors_.rows - columns.first;
    if (columns.count <= leaf_columns || height * columns.count <= leaf_elements)
      return factor_leaf(columns);
    const Range left{columns.first, first_half(columns.count, leaf_columns)};
    const Range right{left.end(), columns.count - left.count};
    const Range below{left.end(), factors_.rows - left.end()};
    factor_columns(left);
    exchange_rows(left, right);
    const View upper = factors_.part(left, right);
    blas_.solve_right(upper.transposed(), factors_.part(left, left).transposed(),
                      TriangleKind::UnitUpper);
    blas_.subtract_product(factors_.part(below, left), upper, factors_.part(below, right));
    factor_columns(right);
    exchange_rows(right, left);
  }

  void factor_leaf(Range columns) const {
    const VectorKernels<T>& vectors = blas_.vectors();
    const View panel = factors_.column_range(columns);
    for (int64_t step = columns.first; step < columns.end(); ++step) {
      const View rest = panel.from(step, step - columns.first);
      const int64_t pivot = rest.rows == 1 ? step : step + vectors.iamax(rest.data, rest.rows);
      pivots_[step] = static_cast<int>(pivot);
      for (int64_t column = 0; pivot != step && column < panel.columns; ++column)
        std::swap(panel(step, column), panel(pivot, column));
      if (rest(0, 0) == T() || rest.rows == 1) continue;
      vectors.divide(rest.address(1, 0), rest.rows - 1, rest(0, 0));
      vectors.ger(rest.from(1, 1), rest.address(1, 0), rest.from(0, 1));
    }
  }

  void exchange_rows(Range steps, Range columns) const {
    parallel_for_each(blas_.threads(), columns.count, Cost::of_scalar_steps(steps.count),
                      [&](int64_t index) {
                        T* column = factors_.column(columns.first + index);
                        for (int64_t step = steps.first; step < steps.end(); ++step)
                          std::swap(column[step], column[pivots_[step]]);
                      });
  }

  /// `x = x l⁻¹ p⁻¹`
  void solve_lower(const View& x) const {
    blas_.solve_right(x, factors_, TriangleKind::UnitLower);
    for (int64_t step = x.columns; step-- > 0;) {
      if (pivots_[step] != step)
        std::swap_ranges(x.column(step), x.column(step) + x.rows, x.column(pivots_[step]));
    }
  }

  Blas<T> blas_;
  View factors_;
  int* pivots_;
};

/// Factors a square matrix in place. A pivot of 0 is no fault here.
template <class T>
Fault factor(const Blas<T>& blas, const MatrixView<T>& matrix, int* pivots) {
  if (!blas.is_finite(matrix)) return Fault::NotFinite;
  Lu(blas, matrix, pivots).factor();
  return blas.is_finite(matrix) ? Fault::None : Fault::Overflow;
}

template <class T>
Fault factor_regular(const Blas<T>& blas, const MatrixView<T>& matrix, int* pivots) {
  const Fault fault = factor(blas, matrix, pivots);
  return fault == Fault::None && Lu(blas, matrix, pivots).has_lost_pivot() ? Fault::Singular
                                                                           : fault;
}

/// The first half of a solve, so that a matrix that broadcasts is factored once. Its output is the
/// pivots.
template <class T>
class Factorisation : public TypedBatch<T> {
 public:
  explicit Factorisation(const MatrixProblem& problem) : TypedBatch<T>(problem) {}

 private:
  Fault compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->transposed_input(entry);
    int* pivots = reinterpret_cast<int*>(entry.frame.outputs[0]) + (entry.index * matrix.rows);
    return factor_regular(this->blas_of(entry), matrix, pivots);
  }
};

/// The second half. Its inputs are the factors, the right-hand sides and the pivots.
template <class T>
class Substitution : public TypedBatch<T> {
 public:
  Substitution(const MatrixProblem& problem, const Shape& batch)
      : TypedBatch<T>(problem, batch),
        matrices_(positions(problem.batch, batch)),
        right_sides_(positions(problem.right_batch, batch)),
        solution_(this->plan.template matrix<T>(problem.width, problem.rows)),
        result_(problem, 0, problem.dtype) {}

 private:
  /// Its offsets are the entries of `own` that broadcast to each entry of `batch`.
  static AxisGroup positions(const Shape& own, const Shape& batch) {
    return {Layout::contiguous(DType::U8, own).broadcast_to(batch), axis_range(0, batch.size())};
  }

  Fault compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    // Like the matrix, the right-hand sides and the solution are transposed.
    const MatrixView<T> solution = entry[solution_];
    if (solution.is_empty()) return Fault::None;
    const int64_t elements = solution.rows * solution.columns;
    T* right = entry.input<T>(1) + (right_sides_.offset(entry.index) * elements);
    if (!blas.is_finite(column_major(right, elements, 1))) return Fault::RightSideNotFinite;
    blas.copy(column_major(right, solution.rows, solution.columns), solution);
    const int64_t matrix = matrices_.offset(entry.index);
    int* pivots = entry.input<int>(2) + (matrix * solution.columns);
    Lu(blas, this->transposed_input(entry, matrix), pivots).solve_right(solution);
    if (!blas.is_finite(solution)) return Fault::Overflow;
    result_.store(entry, solution.transposed());
    return Fault::None;
  }

  AxisGroup matrices_;
  AxisGroup right_sides_;
  ScratchMatrix<T> solution_;
  ResultWriter result_;
};

template <class T>
StepPointer prepare_solve(const MatrixProblem& problem) {
  auto halves = std::make_unique<Sequence>();
  const Place pivots =
      halves->temporary(Layout::contiguous(DType::I32, {problem.batch.numel(), problem.rows}));
  halves->add(std::make_unique<Factorisation<T>>(problem), {Place::input(0)}, {pivots});
  const Shape batch = broadcast_shapes(problem.batch, problem.right_batch);
  halves->add(std::make_unique<Substitution<T>>(problem, batch),
              {Place::input(0), Place::input(1), pivots}, {Place::output()});
  return halves;
}

template <class T>
class Inverse : public TypedBatch<T> {
 public:
  explicit Inverse(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        pivots_(this->plan.template array<int>(problem.rows)),
        inverse_(this->plan.template matrix<T>(problem.rows, problem.rows)),
        result_(problem, 0, problem.dtype) {}

 private:
  Fault compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const MatrixView<T> matrix = this->transposed_input(entry);
    const Fault fault = factor_regular(blas, matrix, entry[pivots_]);
    if (fault != Fault::None) return fault;
    const MatrixView<T> inverse = entry[inverse_];
    Lu(blas, matrix, entry[pivots_]).invert(inverse);
    if (!blas.is_finite(inverse)) return Fault::Overflow;
    result_.store(entry, inverse.transposed());
    return Fault::None;
  }

  ScratchArray<int> pivots_;
  ScratchMatrix<T> inverse_;
  ResultWriter result_;
};

/// `mantissa * 2^exponent`, which no product of pivots can overflow.
struct ScaledNumber {
  C128 mantissa = 1;
  int exponent = 0;

  void multiply(C128 factor) { mantissa = normalised(mantissa * normalised(factor)); }
  C128 value() const { return scaled(mantissa, exponent); }
  C128 sign() const { return mantissa == 0.0 ? 0 : mantissa / std::abs(mantissa); }
  double logarithm() const {
    // A magnitude from 1 up to 2 makes the logarithm of 1 exact.
    return std::log(2 * std::abs(mantissa)) + ((exponent - 1) * std::numbers::ln2);
  }

 private:
  static C128 scaled(C128 number, int power) {
    return {std::ldexp(number.real(), power), std::ldexp(number.imag(), power)};
  }

  C128 normalised(C128 number) {
    int power = 0;
    std::frexp(std::max(std::abs(number.real()), std::abs(number.imag())), &power);
    exponent += power;
    return scaled(number, -power);
  }
};

template <class T>
class Determinant : public TypedBatch<T> {
 public:
  explicit Determinant(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        pivots_(this->plan.template array<int>(problem.rows)),
        first_(problem, 0, DType::C128) {
    if (problem.results.size() == 2) logarithm_ = ResultWriter(problem, 1, DType::F64);
  }

 private:
  Fault compute(const Entry& entry) const override {
    const MatrixView<T> matrix = this->transposed_input(entry);
    const Fault fault = factor(this->blas_of(entry), matrix, entry[pivots_]);
    if (fault != Fault::None) return fault;
    ScaledNumber product;
    for (int64_t step = 0; step < matrix.rows; ++step) {
      const C128 pivot = matrix(step, step);
      const bool was_swapped = entry[pivots_][step] != step;
      product.multiply(was_swapped ? -pivot : pivot);
    }
    if (product.mantissa == 0.0) product.mantissa = 0;  // never -0
    C128 first = logarithm_ ? product.sign() : product.value();
    first_.store_vector(entry, &first, 1);
    if (logarithm_) {
      double logarithm = product.logarithm();
      logarithm_->store_vector(entry, &logarithm, 1);
    }
    return Fault::None;
  }

  ScratchArray<int> pivots_;
  ResultWriter first_;
  std::optional<ResultWriter> logarithm_;
};

struct Factory {
  template <Op op, DType dtype>
  static constexpr PrepareMatrices make() {
    using T = ElementOf<capability(op, dtype).via.value_or(dtype)>;
    if constexpr (op == Op::Solve) {
      return prepare_solve<T>;
    } else {
      return prepare_batch<std::conditional_t<op == Op::Inverse, Inverse<T>, Determinant<T>>>;
    }
  }
};

}  // namespace

StepPointer prepare_elimination(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, Factory, family::elimination>(problem.op,
                                                                   problem.dtype)(problem);
}

}  // namespace tenon::kernels
