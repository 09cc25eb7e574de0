// Everything that rests on an LU factorisation. LAPACK sees a row-major matrix as its transpose,
// which has the same determinant and the transposed inverse, so it is factored where it lies.
#include <numbers>

#include "core/axes.hpp"
#include "core/sequence.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/linear_algebra/lapack.hpp"
#include "kernels/linear_algebra/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

using lapack::C128;

/// Factors a square matrix in place. A pivot of 0 is no fault here.
template <class T>
Fault factor(T* matrix, int side, int* pivots) {
  const int64_t elements = int64_t{side} * side;
  if (!are_finite(matrix, elements)) return Fault::NotFinite;
  const auto routine = side <= lapack::most_unblocked ? lapack::getf2<T> : lapack::getrf<T>;
  int info = 0;
  routine(side, side, matrix, std::max(side, 1), pivots, info);
  return are_finite(matrix, elements) ? Fault::None : Fault::Overflow;
}

/// Whether a pivot is 0, or under the rounding of the terms that were taken from it. Unlike a
/// condition number, that does not count a badly scaled matrix as singular.
template <class T>
bool has_lost_pivot(const T* factors, int64_t side) {
  const auto size = [](T value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); };
  constexpr auto epsilon = std::numeric_limits<lapack::Real<T>>::epsilon();
  for (int64_t step = 0; step < side; ++step) {
    const T* column = factors + (step * side);
    lapack::Real<T> rounding = 0;
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      rounding += epsilon * size(factors[(earlier * side) + step]) * size(column[earlier]);
    }
    if (column[step] == T() || size(column[step]) < rounding) return true;
  }
  return false;
}

template <class T>
Fault factor_regular(T* matrix, int side, int* pivots) {
  const Fault fault = factor(matrix, side, pivots);
  return fault == Fault::None && has_lost_pivot(matrix, side) ? Fault::Singular : fault;
}

/// The first half of a solve, so that a matrix that broadcasts is factored once. Its output is the
/// pivots.
template <class T>
class Factorisation : public MatrixBatch {
 public:
  explicit Factorisation(const MatrixProblem& problem)
      : MatrixBatch(problem, problem.batch), side_(static_cast<int>(problem.rows)) {}

 private:
  Fault compute(const Entry& entry) const override {
    int* pivots = reinterpret_cast<int*>(entry.frame.outputs[0]) + (entry.index * side_);
    return factor_regular(entry.input<T>(0) + (entry.index * side_ * side_), side_, pivots);
  }

  int side_;
};

/// The second half. Its inputs are the factors, the right-hand sides and the pivots.
template <class T>
class Substitution : public MatrixBatch {
 public:
  Substitution(const MatrixProblem& problem, const Shape& batch)
      : MatrixBatch(problem, batch),
        side_(static_cast<int>(problem.rows)),
        width_(static_cast<int>(problem.width)),
        matrices_(positions(problem.batch, batch)),
        right_sides_(positions(problem.right_batch, batch)),
        solution_(reserve<T>(problem.rows * problem.width)),
        result_(problem, 0, problem.dtype, {side_, width_}) {}

 private:
  /// Its offsets are the entries of `own` that broadcast to each entry of `batch`.
  static AxisGroup positions(const Shape& own, const Shape& batch) {
    return {Layout::contiguous(DType::U8, own).broadcast_to(batch), axis_range(0, batch.size())};
  }

  Fault compute(const Entry& entry) const override {
    const int64_t matrix = matrices_.offset(entry.index);
    const T* right = entry.input<T>(1) + (right_sides_.offset(entry.index) * solution_.size);
    if (!are_finite(right, solution_.size)) return Fault::RightSideNotFinite;
    T* solution = entry[solution_];
    load_columns(right, {side_, width_}, solution);
    int info = 0;
    lapack::getrs<T>('T', side_, width_, entry.input<T>(0) + (matrix * side_ * side_), side_,
                     entry.input<int>(2) + (matrix * side_), solution, side_, info, 1);
    if (!are_finite(solution, solution_.size)) return Fault::Overflow;
    result_.store_columns(entry, solution, side_);
    return Fault::None;
  }

  int side_;
  int width_;
  AxisGroup matrices_;
  AxisGroup right_sides_;
  Scratch<T> solution_;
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
class Inverse : public MatrixBatch {
 public:
  explicit Inverse(const MatrixProblem& problem)
      : MatrixBatch(problem, problem.batch),
        side_(static_cast<int>(problem.rows)),
        pivots_(reserve<int>(side_)),
        result_(problem, 0, problem.dtype, {side_, side_}) {
    T answer{};
    int info = 0;
    lapack::getri<T>(side_, nullptr, side_, nullptr, &answer, lapack::query, info);
    work_ = reserve<T>(lapack::answered_size(answer));
  }

 private:
  Fault compute(const Entry& entry) const override {
    const int64_t elements = int64_t{side_} * side_;
    T* matrix = entry.input<T>(0) + (entry.index * elements);
    const Fault fault = factor_regular(matrix, side_, entry[pivots_]);
    if (fault != Fault::None) return fault;
    int info = 0;
    lapack::getri<T>(side_, matrix, side_, entry[pivots_], entry[work_], work_.size, info);
    if (!are_finite(matrix, elements)) return Fault::Overflow;
    result_.store_rows(entry, matrix);
    return Fault::None;
  }

  int side_;
  Scratch<int> pivots_;
  Scratch<T> work_;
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
class Determinant : public MatrixBatch {
 public:
  explicit Determinant(const MatrixProblem& problem)
      : MatrixBatch(problem, problem.batch),
        side_(static_cast<int>(problem.rows)),
        pivots_(reserve<int>(side_)),
        first_(problem, 0, DType::C128, {1, 1}) {
    if (problem.results.size() == 2) logarithm_ = ResultWriter(problem, 1, DType::F64, {1, 1});
  }

 private:
  Fault compute(const Entry& entry) const override {
    T* matrix = entry.input<T>(0) + (entry.index * side_ * side_);
    const Fault fault = factor(matrix, side_, entry[pivots_]);
    if (fault != Fault::None) return fault;
    ScaledNumber product;
    for (int64_t step = 0; step < side_; ++step) {
      const C128 pivot = matrix[step * (side_ + 1)];
      const bool was_swapped = entry[pivots_][step] != step + 1;
      product.multiply(was_swapped ? -pivot : pivot);
    }
    if (product.mantissa == 0.0) product.mantissa = 0;  // never -0
    const C128 first = logarithm_ ? product.sign() : product.value();
    first_.store_rows(entry, &first);
    if (logarithm_) {
      const double logarithm = product.logarithm();
      logarithm_->store_rows(entry, &logarithm);
    }
    return Fault::None;
  }

  int side_;
  Scratch<int> pivots_;
  ResultWriter first_;
  std::optional<ResultWriter> logarithm_;
};

struct Maker {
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

constexpr Family eliminations{.first = family::linear_algebra.first, .last = Op::Determinant};

}  // namespace

StepPointer prepare_elimination(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, Maker, eliminations>(problem.op, problem.dtype)(problem);
}

}  // namespace tenon::kernels
