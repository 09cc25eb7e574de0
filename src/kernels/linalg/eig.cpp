// The eigenvalues and eigenvectors of any square matrix, from the Schur form of its balanced copy.
#include "core/parallel/fork.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/linalg/lapack.hpp"
#include "kernels/linalg/schur.hpp"
#include "kernels/linalg/working_matrix.hpp"

namespace tenon::kernels {
namespace {

using C128 = std::complex<double>;

/// One eigenvector of a Schur form, by back substitution. That of a complex eigenvalue of a real
/// form takes two columns, for its real and imaginary parts.
template <class T>
class Substitution {
 public:
  using View = MatrixView<T>;

  /// `block` are the rows of the eigenvalue's block. `norm` is about that of `t`.
  Substitution(const Blas<T>& blas, const View& t, Range block, const View& vectors, double norm)
      : kernels_(blas.vectors()),
        t_(t),
        block_(block),
        x_(vectors.column_range(block)),
        value_(eigenvalue_at(t, block.first)),
        least_pivot_(std::max({epsilon * std::abs(value_), epsilon * epsilon * norm,
                               double{std::numeric_limits<RealOf<T>>::min()}})) {}

  void run() const {
    fill_with_zeros(x_);
    set(block_.first, 1);
    if (block_.count == 2)
      set(block_.first + 1,
          (value_ - at(block_.first, block_.first)) / at(block_.first, block_.first + 1));
    keep_in_range(block_);
    for (Range solved = block_; solved.first > 0;) {
      for (int64_t part = 0; part < x_.columns; ++part)
        kernels_.gemv(t_.part({0, solved.first}, solved), x_.address(solved.first, part), -1,
                      x_.column(part));
      const int64_t last = solved.first - 1;
      solved = last > 0 && t_(last, last - 1) != T() ? Range{last - 1, 2} : Range{last, 1};
      solved.count == 1 ? set(last, get(last) / pivot(at(last, last) - value_))
                        : solve_pair(solved.first);
      keep_in_range(solved);
    }
  }

 private:
  static constexpr double epsilon = std::numeric_limits<RealOf<T>>::epsilon();

  static double size_of(C128 number) { return std::abs(number.real()) + std::abs(number.imag()); }
  C128 at(int64_t row, int64_t column) const { return t_(row, column); }
  C128 get(int64_t row) const {
    return x_.columns == 2 ? C128(std::real(x_(row, 0)), std::real(x_(row, 1))) : C128(x_(row, 0));
  }
  void set(int64_t row, C128 value) const {
    if constexpr (is_real_number<T>) {
      x_(row, 0) = static_cast<T>(value.real());
      if (x_.columns == 2) x_(row, 1) = static_cast<T>(value.imag());
    } else {
      x_(row, 0) = static_cast<T>(value);
    }
  }

  /// An eigenvalue that repeats is moved a little, as rounding might have done.
  C128 pivot(C128 difference) const {
    return size_of(difference) < least_pivot_ ? least_pivot_ : difference;
  }

  void solve_pair(int64_t top) const {
    using Equation = std::array<C128, 3>;
    Equation first{at(top, top) - value_, at(top, top + 1), get(top)};
    Equation second{at(top + 1, top), at(top + 1, top + 1) - value_, get(top + 1)};
    if (size_of(first[0]) < size_of(second[0])) std::swap(first, second);
    const C128 factor = second[0] / pivot(first[0]);
    const C128 lower = (second[2] - (factor * first[2])) / pivot(second[1] - (factor * first[1]));
    set(top + 1, lower);
    set(top, (first[2] - (first[1] * lower)) / pivot(first[0]));
  }

  /// Scales the vector down, before its growth can overflow.
  void keep_in_range(Range solved) const {
    const double size = std::max(size_of(get(solved.first)), size_of(get(solved.end() - 1)));
    for (int64_t part = 0; size > 256 && part < x_.columns; ++part)
      kernels_.divide(x_.column(part), block_.end(),
                      static_cast<RealOf<T>>(power_of_two_below(size)));
  }

  const VectorKernels<T>& kernels_;
  View t_;
  Range block_;
  View x_;
  C128 value_;
  double least_pivot_;
};

template <class T>
class Eig : public TypedBatch<T> {
 public:
  explicit Eig(const MatrixProblem& problem)
      : TypedBatch<T>(problem),
        side_(problem.rows()),
        matrix_(plan, problem),
        balance_(plan.template array<Real>(side_)),
        reduce_(plan, side_),
        iterate_(plan, side_) {
    if (problem.results.size() == 1) return;
    schur_vectors_ = plan.template matrix<T>(side_, side_);
    reduced_vectors_ = plan.template matrix<T>(side_, side_);
  }

 private:
  using Real = RealOf<T>;
  using Number = std::complex<Real>;
  using View = MatrixView<T>;
  using TypedBatch<T>::plan;

  Status compute(const Entry& entry) const override {
    const Blas<T> blas = this->blas_of(entry);
    const View matrix = matrix_.load(entry);
    const std::optional<Real> scale = scale_into_range(blas, matrix);
    if (!scale) return status::not_finite;
    const auto side = static_cast<int>(side_);
    const auto stride = static_cast<int>(matrix.column_stride);
    int low = 0;
    int high = 0;
    int info = 0;
    {
      const ForkGuard guard;
      lapack::gebal<T>('B', side, matrix.data, stride, low, high, entry[balance_], info, 1);
    }
    const View schur_vectors = entry[schur_vectors_];
    reduce_(blas, matrix, schur_vectors, entry.scratch);
    if (!iterate_(blas, matrix, schur_vectors, entry.scratch)) return status::no_convergence;
    Number* const values = first_result<Number>(entry, 1, side_).data;
    for (int64_t place = 0; place < side_; ++place) values[place] = eigenvalue_at(matrix, place);
    if (!schur_vectors.is_empty()) {
      substitute(blas, matrix, entry[reduced_vectors_]);
      multiply_by_triangle(blas, schur_vectors, entry[reduced_vectors_], matrix);
      {
        const ForkGuard guard;
        lapack::gebak<T>('B', 'R', side, low, high, entry[balance_], side, matrix.data, stride,
                         info, 1, 1);
      }
      store_vectors(entry, matrix, values);
    }
    for (int64_t place = 0; place < side_; ++place) values[place] *= *scale;
    return status::success;
  }

  void substitute(const Blas<T>& blas, const View& t, const View& vectors) const {
    const double norm = blas.vectors().largest(t);
    parallel_for_each(
        blas.threads(), side_, Cost::of_bytes(side_ * side_ * sizeof(T) / 4), [&](int64_t place) {
          if (place > 0 && t(place, place - 1) != T()) return;
          const Range block{place, place + 1 < side_ && t(place + 1, place) != T() ? 2 : 1};
          Substitution(blas, t, block, vectors, norm).run();
        });
  }

  /// `right` has zeros below its subdiagonal.
  void multiply_by_triangle(const Blas<T>& blas, const View& left, const View& right,
                            const View& out) const {
    constexpr int64_t band = 192;
    for (int64_t first = 0; first < side_; first += band) {
      const Range columns = piece(first, band, side_);
      const Range depth{0, std::min(columns.end() + 1, side_)};
      blas.multiply(left.column_range(depth), right.part(depth, columns),
                    out.column_range(columns));
    }
  }

  /// With length 1, and with their largest elements real, as LAPACK gives them.
  void store_vectors(const Entry& entry, const View& vectors, const Number* values) const {
    const Blas<Number> blas(complex_kernels_, entry.threads);
    Number* const first =
        reinterpret_cast<Number*>(entry.frame.outputs[1]) + (entry.index * side_ * side_);
    const MatrixView<Number> result = column_major(first, side_, side_).transposed();
    constexpr int64_t most_elements = 1 << 15;
    const int64_t band = std::clamp<int64_t>(most_elements / side_, 1, 16);
    parallel_for_each(
        entry.threads, divide_up(side_, band), Cost::of_scalar_steps(4 * band * side_),
        [&](int64_t index) {
          const Range columns = piece(index * band, band, side_);
          TileScope scope;
          const MatrixView<Number> tile =
              column_major(scope.take_array<Number>(side_ * columns.count), side_, columns.count);
          for (int64_t column = 0; column < columns.count; ++column) {
            Number* const x = tile.column(column);
            join_parts(vectors, columns.first + column, values[columns.first + column].imag(), x);
            blas.vectors().divide(x, side_, blas.norm(x, side_));
            Number& largest = x[blas.vectors().iamax(x, side_)];
            if (largest.imag() == 0) continue;
            blas.vectors().scal(x, side_, std::conj(largest) / std::abs(largest));
            largest.imag(0);
          }
          blas.copy(tile, result.column_range(columns));
        });
  }

  void join_parts(const View& vectors, int64_t column, Real frequency, Number* x) const {
    if (!is_real_number<T> || frequency == 0) {
      std::copy_n(vectors.column(column), side_, x);
      return;
    }
    const int64_t first = frequency > 0 ? column : column - 1;
    const Real sign = std::copysign(Real{1}, frequency);
    std::transform(vectors.column(first), vectors.column(first) + side_, vectors.column(first + 1),
                   x,
                   [=](T real, T imag) { return Number(std::real(real), sign * std::real(imag)); });
  }

  int64_t side_;
  WorkingMatrix<T> matrix_;
  ScratchArray<Real> balance_;
  HessenbergReduction<T> reduce_;
  SchurSolver<T> iterate_;
  /// Empty if only the values are wanted.
  ScratchMatrix<T> schur_vectors_;
  ScratchMatrix<T> reduced_vectors_;
  BlasKernels<Number> complex_kernels_;
};

}  // namespace

StepPointer prepare_eig(const MatrixProblem& problem) {
  return kernel_for<StepPointer, Op::Eig, wide_floats | dtypes::complexes>(
      problem.dtype, [&]<class T>() { return prepare_batch<Eig<T>>(problem); });
}

}  // namespace tenon::kernels
