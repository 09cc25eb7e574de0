// No lane can branch by itself, so pivoting selects, and the spectral decompositions use Jacobi's
// rotations, which come in a fixed order.
#include "kernels/linalg/interleaved.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/linalg/matrix_lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// One vector of matrices.
template <class T>
class Group {
 public:
  using N = Numbers<T>;
  using V = typename N::V;
  using Mask = typename N::Mask;
  using Matrix = LaneMatrix<T>;
  using Values = LaneMatrix<RealOf<T>>;

  template <void (Group::*compute)()>
  static void run(const InterleavedMatrices& matrices) {
    const int64_t lanes = hn::Lanes(N::d);
    for (int64_t first = 0; first < matrices.count; first += lanes) {
      Group group(matrices, piece(first, lanes, matrices.count));
      (group.*compute)();
      group.statuses_.store(matrices.statuses, group.entries_);
    }
  }

  void solve() {
    const bool inverts = given_.right.data == nullptr;
    const Matrix x(scope_, a_.rows, inverts ? a_.rows : given_.width);
    inverts ? x.fill_with_identity() : x.load(given_.right, entries_);
    eliminate(x);
    for (int64_t step = 0; step < a_.rows; ++step)
      statuses_.note(a_(step, step).size() == zero(), step + 1);
    for (int64_t step = a_.rows; step-- > 0;) {
      for (int64_t column = 0; column < x.columns; ++column)
        x(step, column) = x(step, column) / a_(step, step);
      for (int64_t row = 0; row < step; ++row) x.add_row(-a_(row, step), step, row, 0);
    }
    x.store(given_.results[0], entries_);
  }

  void find_pivots() {
    statuses_.note(a_.is_not_finite(), status::not_finite);
    const Mask is_odd = eliminate(Matrix(scope_, a_.rows, 0));
    statuses_.note(a_.is_not_finite(), status::overflow);
    const Matrix pivots(scope_, a_.rows, 1);
    for (int64_t step = 0; step < a_.rows; ++step) pivots(step, 0) = a_(step, step);
    pivots(0, 0) = (-pivots(0, 0)).where(is_odd, pivots(0, 0));
    pivots.store(given_.results[0], entries_);
  }

  void cholesky() {
    a_.make_hermitian();
    statuses_.note(a_.is_not_finite(), status::not_finite);
    for (int64_t step = 0; step < a_.rows; ++step) {
      for (int64_t row = step; row < a_.rows; ++row) {
        N rest = a_(row, step);
        for (int64_t earlier = 0; earlier < step; ++earlier)
          rest = rest.plus(a_(row, earlier), -a_(step, earlier).conj());
        a_(step, row) = N::all(0);
        a_(row, step) = rest;
      }
      statuses_.note(hn::Not(a_(step, step).real() > zero()), step + 1);
      const V root = hn::Sqrt(a_(step, step).real());
      a_(step, step) = N::of(root);
      for (int64_t row = step + 1; row < a_.rows; ++row) a_(row, step) = a_(row, step) / root;
    }
    a_.store(given_.results[0], entries_);
  }

  void qr() {
    statuses_.note(a_.is_not_finite(), status::not_finite);
    const Matrix q(scope_, a_.rows, given_.results[0].data != nullptr ? given_.width : 0);
    triangularise(q);
    statuses_.note(a_.is_not_finite(), status::overflow);
    q.store(given_.results[0], entries_);
    a_.store(given_.results[1], entries_, given_.width);
  }

  void eigh() {
    a_.make_hermitian();
    statuses_.note(a_.is_not_finite(), status::not_finite);
    for (int64_t step = 0; step < a_.rows; ++step) a_(step, step) = N::of(a_(step, step).real());
    const V unit = a_.normalise();
    const Matrix vectors = start_vectors(given_.results[1]);
    sweep([&](int64_t one, int64_t other) HWY_ATTR {
      const V first = a_(one, one).real();
      const V second = a_(other, other).real();
      const Rotation rotation(first, second, a_(one, other));
      if (hn::AllFalse(N::d, rotation.turns)) return rotation.turns;
      const N left = N::all(0).where(rotation.turns, a_(one, other));
      rotation.turn_columns(a_, one, other);
      rotation.turn_columns(vectors, one, other);
      a_(one, one) = N::of(first - rotation.shift);
      a_(other, other) = N::of(second + rotation.shift);
      a_(one, other) = left;
      a_(other, one) = left.conj();
      for (int64_t column = 0; column < a_.columns; ++column) {
        if (column == one || column == other) continue;
        a_(one, column) = a_(column, one).conj();
        a_(other, column) = a_(column, other).conj();
      }
      return rotation.turns;
    });
    const Values values(scope_, 1, a_.rows);
    for (int64_t step = 0; step < a_.rows; ++step)
      values(0, step) = {{a_(step, step).real() * unit}};
    sort(values, false, {vectors});
    values.store(given_.results[0], entries_);
    vectors.store(given_.results[1], entries_);
  }

  /// Rotates the columns until they are orthogonal, after Hestenes. Their QR factorisation then
  /// gives left vectors that are orthonormal even where a value is 0.
  void svd() {
    statuses_.note(a_.is_not_finite(), status::not_finite);
    const V unit = a_.normalise();
    const Matrix right = start_vectors(given_.results[2]);
    sweep([&](int64_t one, int64_t other) HWY_ATTR {
      V first = zero();
      V second = zero();
      N overlap = N::all(0);
      for (int64_t row = 0; row < a_.rows; ++row) {
        first = first + a_(row, one).norm();
        second = second + a_(row, other).norm();
        overlap = overlap.plus(a_(row, one).conj(), a_(row, other));
      }
      // A column that is only rounding would be turned for ever.
      const Rotation rotation(
          first, second, overlap.where(hn::Min(first, second) > splat<V>(negligible), N::all(0)));
      if (hn::AllFalse(N::d, rotation.turns)) return rotation.turns;
      rotation.turn_columns(a_, one, other);
      rotation.turn_columns(right, one, other);
      return rotation.turns;
    });
    const Values values(scope_, 1, a_.columns);
    for (int64_t column = 0; column < a_.columns; ++column)
      values(0, column) = {{length_from(0, column) * unit}};
    sort(values, true, {a_, right});
    values.store(given_.results[1], entries_);
    if (right.rows != 0) store_singular_vectors(right);
  }

 private:
  static constexpr RealOf<T> epsilon = std::numeric_limits<RealOf<T>>::epsilon();
  /// A square that counts for nothing in a matrix whose largest element is about 1.
  static constexpr RealOf<T> negligible = epsilon * epsilon * epsilon;

  /// Takes the Hermitian matrix of `first`, `coupling` and `second` to a diagonal one. In a lane
  /// that is as good as diagonal, it changes nothing.
  struct Rotation {
    HWY_INLINE Rotation(V first, V second, const N& coupling) {
      const V size = coupling.norm();
      turns = size > hn::Max(splat<V>(4 * epsilon * epsilon) * hn::Abs(first * second),
                             splat<V>(negligible * epsilon * epsilon));
      const V half_gap = (second - first) * splat<V>(0.5);
      const V divisor =
          half_gap + hn::CopySign(hn::Sqrt(hn::MulAdd(half_gap, half_gap, size)), half_gap);
      const V factor = hn::IfThenElseZero(turns, splat<V>(1) / divisor);
      const N tangent = coupling * factor;
      const V square = tangent.norm() + splat<V>(1);
      cosine_less_one = hn::Neg(tangent.norm()) / (hn::Sqrt(square) + square);
      sine = tangent * (cosine_less_one + splat<V>(1));
      shift = size * factor;
    }

    HWY_INLINE void turn_columns(const Matrix& x, int64_t one, int64_t other) const {
      const N back = -sine.conj();
      for (int64_t row = 0; row < x.rows; ++row) {
        const N first = x(row, one);
        const N second = x(row, other);
        x(row, one) = (first + (first * cosine_less_one).plus(second, back)).where(turns, first);
        x(row, other) =
            (second + (second * cosine_less_one).plus(first, sine)).where(turns, second);
      }
    }

    Mask turns;
    /// A cosine that rounded to 1 would make the vectors grow.
    V cosine_less_one;
    N sine;
    /// What the first element of the diagonal loses, and the second gains.
    V shift;
  };

  HWY_INLINE Group(const InterleavedMatrices& given, Range entries)
      : given_(given), entries_(entries), a_(scope_, given.rows, given.columns) {
    a_.load(given.input, entries);
  }

  static HWY_INLINE V zero() { return hn::Zero(N::d); }

  /// Leaves `u` in the upper triangle, and takes `x` through the same steps. Returns where the
  /// number of exchanges is odd.
  HWY_INLINE Mask eliminate(const Matrix& x) {
    Mask is_odd = hn::MaskFalse(N::d);
    for (int64_t step = 0; step + 1 < a_.rows; ++step) {
      V greatest = a_(step, step).size();
      V pivot_row = splat<V>(step);
      for (int64_t row = step + 1; row < a_.rows; ++row) {
        const Mask is_greater = a_(row, step).size() > greatest;
        greatest = hn::IfThenElse(is_greater, a_(row, step).size(), greatest);
        pivot_row = hn::IfThenElse(is_greater, splat<V>(row), pivot_row);
      }
      for (int64_t row = step + 1; row < a_.rows; ++row) {
        const Mask is_pivot = pivot_row == splat<V>(row);
        is_odd = hn::Xor(is_odd, is_pivot);
        a_.swap_rows(is_pivot, step, row, step);
        x.swap_rows(is_pivot, step, row, 0);
      }
      // A pivot of 0 has only zeros below it.
      const N pivot = N::all(-1).where(greatest == zero(), -a_(step, step));
      for (int64_t row = step + 1; row < a_.rows; ++row) {
        const N factor = a_(row, step) / pivot;
        a_.add_row(factor, step, row, step + 1);
        x.add_row(factor, step, row, 0);
      }
    }
    return is_odd;
  }

  /// The Euclidean norm of the end of a column. It overflows or underflows only if its value does.
  HWY_INLINE V length_from(int64_t top, int64_t column) const {
    V largest = zero();
    for (int64_t row = top; row < a_.rows; ++row)
      largest = hn::Max(largest, a_(row, column).largest_part());
    const V unit = unit_below(largest);
    const V factor = splat<V>(1) / unit;
    V squares = zero();
    for (int64_t row = top; row < a_.rows; ++row)
      squares = squares + (a_(row, column) * factor).norm();
    return hn::Sqrt(squares) * unit;
  }

  /// As `Householder::make_reflector`, on a column from its diagonal down.
  HWY_INLINE N make_reflector(int64_t step) const {
    const N original = a_(step, step);
    V tail = hn::Abs(original.imag());
    for (int64_t row = step + 1; row < a_.rows; ++row)
      tail = hn::Max(tail, a_(row, step).largest_part());
    const Mask is_idle = tail == zero();
    // A multiple has the same reflector, and no extreme numbers to spoil it.
    const V unit = unit_below(hn::Max(tail, hn::Abs(original.real())));
    const V factor = splat<V>(1) / unit;
    V squares = zero();
    for (int64_t row = step; row < a_.rows; ++row)
      squares = squares + (a_(row, step) = a_(row, step) * factor).norm();
    const N head = a_(step, step);
    const V image = hn::Neg(hn::CopySign(hn::Sqrt(squares), head.real()));
    const N gap = N::of(head.real() - image, head.imag());
    const N reciprocal = N::all(0).where(is_idle, gap.conj() / gap.norm());
    for (int64_t row = step + 1; row < a_.rows; ++row) a_(row, step) = a_(row, step) * reciprocal;
    a_(step, step) = original.where(is_idle, N::of(image * unit));
    return N::all(0).where(is_idle, -gap / image);
  }

  /// Applies the reflector of that step to the columns of `x` from `first` on.
  HWY_INLINE void reflect(int64_t step, const N& scale, const Matrix& x, int64_t first) const {
    for (int64_t column = first; column < x.columns; ++column) {
      N overlap = x(step, column);
      for (int64_t row = step + 1; row < a_.rows; ++row)
        overlap = overlap.plus(a_(row, step).conj(), x(row, column));
      const N amount = -(overlap * scale);
      x(step, column) = x(step, column) + amount;
      for (int64_t row = step + 1; row < a_.rows; ++row)
        x(row, column) = x(row, column).plus(amount, a_(row, step));
    }
  }

  /// Leaves R, and fills `q` with the first columns of Q.
  void triangularise(const Matrix& q) {
    const Matrix scales(scope_, std::min(a_.rows, a_.columns), 1);
    for (int64_t step = 0; step < scales.rows; ++step) {
      scales(step, 0) = make_reflector(step);
      reflect(step, scales(step, 0).conj(), a_, step + 1);
    }
    q.fill_with_identity();
    for (int64_t step = scales.rows; step-- > 0;) {
      reflect(step, scales(step, 0), q, step);
      for (int64_t row = step + 1; row < a_.rows; ++row) a_(row, step) = N::all(0);
    }
  }

  /// The identity, or no rows if that result is not wanted.
  HWY_INLINE Matrix start_vectors(const Block& result) {
    const Matrix vectors(scope_, result.data != nullptr ? a_.columns : 0, a_.columns);
    vectors.fill_with_identity();
    return vectors;
  }

  /// Calls `rotate` on every pair of columns, until it says that no lane has turned.
  template <class Rotate>
  HWY_INLINE void sweep(const Rotate& rotate) {
    // It converges in under ten. Any later ones would only turn roundings about.
    constexpr int most_sweeps = 24;
    for (int count = 0; count < most_sweeps; ++count) {
      Mask has_turned = hn::MaskFalse(N::d);
      // Pairs that follow each other share no column, so the CPU can overlap their rotations.
      for (int64_t sum = 1; sum < (2 * a_.columns) - 2; ++sum) {
        for (int64_t one = std::max<int64_t>(sum - a_.columns + 1, 0); 2 * one < sum; ++one)
          has_turned = hn::Or(has_turned, rotate(one, sum - one));
      }
      if (hn::AllFalse(N::d, has_turned)) return;
    }
  }

  /// Puts the values in order, and the columns of the followers with them.
  static void sort(const Values& values, bool descends, std::initializer_list<Matrix> followers) {
    for (int64_t end = values.columns; end > 1; --end) {
      for (int64_t place = 1; place < end; ++place) {
        const V before = values(0, place - 1).real();
        const V after = values(0, place).real();
        const Mask is_wrong = descends ? before < after : before > after;
        values.swap_columns(is_wrong, place - 1, place);
        for (const Matrix& follower : followers) follower.swap_columns(is_wrong, place - 1, place);
      }
    }
  }

  void store_singular_vectors(const Matrix& right) {
    const Matrix left(scope_, a_.rows, given_.width);
    triangularise(left);
    left.store(given_.results[0], entries_);
    const Matrix adjoint(scope_, right.rows, right.rows);
    for (int64_t row = 0; row < adjoint.rows; ++row) {
      const V sign = hn::CopySign(splat<V>(1), a_(row, row).real());
      for (int64_t column = 0; column < adjoint.rows; ++column)
        adjoint(row, column) = right(column, row).conj() * sign;
    }
    adjoint.store(given_.results[2], entries_);
  }

  const InterleavedMatrices& given_;
  Range entries_;
  TileScope scope_;
  Matrix a_;
  LaneStatuses<T> statuses_;
};

template <class T>
InterleavedKernel kernel_of(Op op) {
  using G = Group<T>;
  switch (op) {
    case Op::Solve:
    case Op::Inverse: return G::template run<&G::solve>;
    case Op::Determinant: return G::template run<&G::find_pivots>;
    case Op::Cholesky: return G::template run<&G::cholesky>;
    case Op::Qr: return G::template run<&G::qr>;
    case Op::Svd: return G::template run<&G::svd>;
    case Op::Eigh: return G::template run<&G::eigh>;
    default: return nullptr;
  }
}

InterleavedKernel interleaved_kernel(Op op, DType dtype) {
  return kernel_for<InterleavedKernel, Op::Solve, wide_floats | dtypes::complexes>(
      dtype, [&]<class T>() { return kernel_of<T>(op); });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(interleaved_kernel, (Op op, DType dtype), (op, dtype))
