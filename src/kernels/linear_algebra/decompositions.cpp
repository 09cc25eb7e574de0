// The Cholesky, QR, singular value and Hermitian eigenvalue decompositions.
#include <optional>

#include "kernels/instantiate.hpp"
#include "kernels/linear_algebra/lapack.hpp"
#include "kernels/linear_algebra/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

using lapack::Real;

/// LAPACK's names for the triangles.
enum class Triangle : char { Lower = 'L', Upper = 'U' };

/// Zeroes what lies outside a triangle of a column-major matrix.
template <class T>
void keep_triangle(Triangle triangle, T* matrix, int64_t rows, int64_t columns) {
  for (int64_t column = 0; column < columns; ++column, matrix += rows) {
    if (triangle == Triangle::Lower) {
      std::fill(matrix, matrix + std::min(column, rows), T());
    } else {
      std::fill(matrix + std::min(column + 1, rows), matrix + rows, T());
    }
  }
}

/// A decomposition of a column-major copy of each matrix.
template <class T>
class Decomposition : public MatrixBatch {
 protected:
  explicit Decomposition(const MatrixProblem& problem)
      : MatrixBatch(problem, problem.batch),
        rows(static_cast<int>(problem.rows)),
        columns(static_cast<int>(problem.columns)),
        side(std::min(rows, columns)),
        matrix_(reserve<T>(problem.rows * std::max(problem.columns, problem.width))) {}

  /// The entry's matrix, or only a triangle of it. Null if that is not finite.
  T* load(const Entry& entry, std::optional<Triangle> triangle = {}) const {
    const int64_t elements = int64_t{rows} * columns;
    T* matrix = entry[matrix_];
    load_columns(entry.input<T>(0) + (entry.index * elements), {rows, columns}, matrix);
    if (triangle) keep_triangle(*triangle, matrix, rows, columns);
    return are_finite(matrix, elements) ? matrix : nullptr;
  }

  const int rows;
  const int columns;
  /// The shorter one.
  const int side;

 private:
  Scratch<T> matrix_;
};

template <class T>
class Cholesky : public Decomposition<T> {
 public:
  explicit Cholesky(const MatrixProblem& problem)
      : Decomposition<T>(problem),
        triangle_(problem.reads_upper ? Triangle::Upper : Triangle::Lower),
        result_(problem, 0, problem.dtype, {side, side}) {}

 private:
  using Decomposition<T>::side;

  Fault compute(const Entry& entry) const override {
    T* matrix = this->load(entry, triangle_);
    if (matrix == nullptr) return Fault::NotFinite;
    const auto routine = side <= lapack::most_unblocked ? lapack::potf2<T> : lapack::potrf<T>;
    int info = 0;
    routine(static_cast<char>(triangle_), side, matrix, side, info, 1);
    if (info != 0) return Fault::NotPositiveDefinite;
    result_.store_columns(entry, matrix, side);
    return Fault::None;
  }

  Triangle triangle_;
  ResultWriter result_;
};

template <class T>
class Qr : public Decomposition<T> {
 public:
  explicit Qr(const MatrixProblem& problem)
      : Decomposition<T>(problem),
        width_(static_cast<int>(problem.width)),
        scales_(this->template reserve<T>(side)),
        triangle_(this->template reserve<T>(problem.width * columns)),
        q_(problem, 0, problem.dtype, {rows, width_}),
        r_(problem, 1, problem.dtype, {width_, columns}) {
    T to_factor{};
    T to_expand{};
    int info = 0;
    lapack::geqrf<T>(rows, columns, nullptr, rows, nullptr, &to_factor, lapack::query, info);
    lapack::orgqr<T>(rows, width_, side, nullptr, rows, nullptr, &to_expand, lapack::query, info);
    work_ = this->template reserve<T>(
        std::max(lapack::answered_size(to_factor), lapack::answered_size(to_expand)));
  }

 private:
  using Decomposition<T>::rows, Decomposition<T>::columns, Decomposition<T>::side;

  Fault compute(const Entry& entry) const override {
    T* matrix = this->load(entry);
    if (matrix == nullptr) return Fault::NotFinite;
    int info = 0;
    lapack::geqrf<T>(rows, columns, matrix, rows, entry[scales_], entry[work_], work_.size, info);
    if (!are_finite(matrix, int64_t{rows} * columns) || !are_finite(entry[scales_], side)) {
      return Fault::Overflow;
    }
    T* triangle = entry[triangle_];
    for (int64_t column = 0; column < columns; ++column) {
      std::copy_n(matrix + (column * rows), width_, triangle + (column * width_));
    }
    keep_triangle(Triangle::Upper, triangle, width_, columns);
    r_.store_columns(entry, triangle, width_);
    lapack::orgqr<T>(rows, width_, side, matrix, rows, entry[scales_], entry[work_], work_.size,
                     info);
    q_.store_columns(entry, matrix, rows);
    return Fault::None;
  }

  int width_;
  Scratch<T> scales_;
  Scratch<T> triangle_;
  Scratch<T> work_;
  ResultWriter q_;
  ResultWriter r_;
};

/// The workspaces of a routine that divides and conquers. Only complex matrices use `reals`.
template <class T>
struct Work {
  T* elements;
  int element_count;
  Real<T>* reals;
  int real_count;
  int* integers;
  int integer_count;
};

template <class T>
struct WorkScratch {
  Scratch<T> elements;
  Scratch<Real<T>> reals;
  Scratch<int> integers;

  Work<T> of(const Entry& entry) const {
    return {entry[elements], elements.size,   entry[reals],
            reals.size,      entry[integers], integers.size};
  }
};

/// Where a query leaves the sizes of the workspaces.
template <class T>
struct WorkSizes {
  T elements{};
  Real<T> reals = 0;
  int integers = 0;

  Work<T> query() {
    return {&elements, lapack::query, &reals, lapack::query, &integers, lapack::query};
  }
};

template <class T>
class Svd : public Decomposition<T> {
 public:
  explicit Svd(const MatrixProblem& problem)
      : Decomposition<T>(problem),
        values_(this->template reserve<Real<T>>(side)),
        s_(problem, problem.results.size() == 1 ? 0 : 1, real_dtype(problem.dtype), {1, side}) {
    int64_t reals = 7;
    if (problem.results.size() != 1) {
      left_ = this->template reserve<T>(problem.rows * side);
      right_ = this->template reserve<T>(problem.columns * side);
      u_ = ResultWriter(problem, 0, problem.dtype, {rows, side});
      vh_ = ResultWriter(problem, 2, problem.dtype, {side, columns});
      reals = std::max<int64_t>((5 * side) + 7, (2 * (problem.rows + problem.columns)) + 1);
    }
    WorkSizes<T> sizes;
    call({}, sizes.query());
    work_ = {this->template reserve<T>(lapack::answered_size(sizes.elements)),
             this->template reserve<Real<T>>(lapack::is_real<T> ? 0 : reals * side),
             this->template reserve<int>(8 * int64_t{side})};
  }

 private:
  using Decomposition<T>::rows, Decomposition<T>::columns, Decomposition<T>::side;

  struct Arrays {
    T* matrix;
    Real<T>* values;
    T* left;
    T* right;
  };

  int call(const Arrays& arrays, const Work<T>& work) const {
    int info = 0;
    const auto call_with = [&](auto... reals) {
      lapack::gesdd<T>(u_ ? 'S' : 'N', rows, columns, arrays.matrix, rows, arrays.values,
                       arrays.left, rows, arrays.right, side, work.elements, work.element_count,
                       reals..., work.integers, info, 1);
    };
    if constexpr (lapack::is_real<T>) {
      call_with();
    } else {
      call_with(work.reals);
    }
    return info;
  }

  Fault compute(const Entry& entry) const override {
    const Arrays arrays{this->load(entry), entry[values_], entry[left_], entry[right_]};
    if (arrays.matrix == nullptr) return Fault::NotFinite;
    if (call(arrays, work_.of(entry)) != 0) return Fault::NoConvergence;
    s_.store_rows(entry, arrays.values);
    if (u_) u_->store_columns(entry, arrays.left, rows);
    if (vh_) vh_->store_columns(entry, arrays.right, side);
    return Fault::None;
  }

  Scratch<Real<T>> values_;
  Scratch<T> left_;
  Scratch<T> right_;
  WorkScratch<T> work_;
  ResultWriter s_;
  std::optional<ResultWriter> u_;
  std::optional<ResultWriter> vh_;
};

template <class T>
class Eigh : public Decomposition<T> {
 public:
  explicit Eigh(const MatrixProblem& problem)
      : Decomposition<T>(problem),
        triangle_(problem.reads_upper ? Triangle::Upper : Triangle::Lower),
        values_(this->template reserve<Real<T>>(side)),
        eigenvalues_(problem, 0, real_dtype(problem.dtype), {1, side}) {
    if (problem.results.size() == 2) {
      eigenvectors_ = ResultWriter(problem, 1, problem.dtype, {side, side});
    }
    WorkSizes<T> sizes;
    call(nullptr, nullptr, sizes.query());
    work_ = {this->template reserve<T>(lapack::answered_size(sizes.elements)),
             this->template reserve<Real<T>>(lapack::answered_size(sizes.reals)),
             this->template reserve<int>(sizes.integers)};
  }

 private:
  using Decomposition<T>::side;

  int call(T* matrix, Real<T>* values, const Work<T>& work) const {
    int info = 0;
    const auto call_with = [&](auto... reals) {
      lapack::syevd<T>(eigenvectors_ ? 'V' : 'N', static_cast<char>(triangle_), side, matrix, side,
                       values, work.elements, work.element_count, reals..., work.integers,
                       work.integer_count, info, 1, 1);
    };
    if constexpr (lapack::is_real<T>) {
      call_with();
    } else {
      call_with(work.reals, work.real_count);
    }
    return info;
  }

  Fault compute(const Entry& entry) const override {
    T* matrix = this->load(entry, triangle_);
    if (matrix == nullptr) return Fault::NotFinite;
    if (call(matrix, entry[values_], work_.of(entry)) != 0) return Fault::NoConvergence;
    eigenvalues_.store_rows(entry, entry[values_]);
    if (eigenvectors_) eigenvectors_->store_columns(entry, matrix, side);
    return Fault::None;
  }

  Triangle triangle_;
  Scratch<Real<T>> values_;
  WorkScratch<T> work_;
  ResultWriter eigenvalues_;
  std::optional<ResultWriter> eigenvectors_;
};

constexpr Family decompositions{.first = Op::Cholesky, .last = family::linear_algebra.last};

struct Maker {
  template <Op op, DType dtype>
  static constexpr PrepareMatrices make() {
    using T = ElementOf<capability(op, dtype).via.value_or(dtype)>;
    using Steps = std::tuple<Cholesky<T>, Qr<T>, Svd<T>, Eigh<T>>;
    return prepare_batch<std::tuple_element_t<decompositions.index(op), Steps>>;
  }
};

}  // namespace

StepPointer prepare_decomposition(const MatrixProblem& problem) {
  return kernel_for<PrepareMatrices, Maker, decompositions>(problem.op, problem.dtype)(problem);
}

}  // namespace tenon::kernels
