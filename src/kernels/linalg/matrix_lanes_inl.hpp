// Matrices whose elements are vectors, with another matrix in each lane. Compiled once per target.
#if defined(TENON_MATRIX_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_MATRIX_LANES_INL
#undef TENON_MATRIX_LANES_INL
#else
#define TENON_MATRIX_LANES_INL
#endif

#include <limits>

#include "core/memory/tile_scope.hpp"
#include "kernels/linalg/interleaved.hpp"
#include "kernels/linalg/matrix_view.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// A real or complex number in each lane. The imaginary part of a real one is never touched.
template <class T>
struct Numbers {
  using Real = RealOf<T>;
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  using Mask = hn::Mask<D>;
  static constexpr D d{};
  static constexpr bool is_real = is_real_number<T>;

  static HWY_INLINE Numbers of(V real, V imag = hn::Zero(d)) {
    if constexpr (is_real) {
      return {{real}};
    } else {
      return {{real, imag}};
    }
  }
  static HWY_INLINE Numbers all(Real number) { return of(hn::Set(d, number)); }

  /// Lanes past `count` are 0.
  static HWY_INLINE Numbers load(const T* first, int64_t count) {
    const auto* reals = reinterpret_cast<const Real*>(first);
    const V low = load_first(d, reals, count * parts_of<T>);
    if constexpr (is_real) return of(low);
    const int64_t lanes = hn::Lanes(d);
    const V high =
        2 * count > lanes ? load_first(d, reals + lanes, (2 * count) - lanes) : hn::Zero(d);
    return of(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
  HWY_INLINE void store(T* first, int64_t count) const {
    auto* reals = reinterpret_cast<Real*>(first);
    if constexpr (is_real) return store_first(real(), d, reals, count);
    const int64_t lanes = hn::Lanes(d);
    store_first(hn::InterleaveWholeLower(d, real(), imag()), d, reals, 2 * count);
    if (2 * count > lanes)
      store_first(hn::InterleaveWholeUpper(d, real(), imag()), d, reals + lanes,
                  (2 * count) - lanes);
  }

  HWY_INLINE V real() const { return parts.front(); }
  HWY_INLINE V imag() const { return is_real ? hn::Zero(d) : parts.back(); }
  HWY_INLINE Numbers conj() const { return of(real(), hn::Neg(imag())); }
  /// The sum of the magnitudes of its parts.
  HWY_INLINE V size() const {
    return is_real ? hn::Abs(real()) : hn::Abs(real()) + hn::Abs(imag());
  }
  HWY_INLINE V largest_part() const {
    return is_real ? hn::Abs(real()) : hn::Max(hn::Abs(real()), hn::Abs(imag()));
  }
  /// The square of its magnitude.
  HWY_INLINE V norm() const {
    return is_real ? real() * real() : hn::MulAdd(imag(), imag(), real() * real());
  }

  HWY_INLINE Numbers operator-() const { return of(hn::Neg(real()), hn::Neg(imag())); }
  HWY_INLINE Numbers operator+(const Numbers& other) const {
    return of(real() + other.real(), imag() + other.imag());
  }
  HWY_INLINE Numbers operator*(V factor) const { return of(real() * factor, imag() * factor); }
  HWY_INLINE Numbers operator/(V divisor) const { return of(real() / divisor, imag() / divisor); }
  HWY_INLINE Numbers operator*(const Numbers& other) const {
    if constexpr (is_real) return of(real() * other.real());
    return of(hn::NegMulAdd(imag(), other.imag(), real() * other.real()),
              hn::MulAdd(imag(), other.real(), real() * other.imag()));
  }
  HWY_INLINE Numbers operator/(const Numbers& divisor) const {
    if constexpr (is_real) return of(real() / divisor.real());
    const V unit = divisor.largest_part();
    const Numbers turn = (divisor / unit).conj();
    return *this * (turn / turn.norm()) / unit;
  }
  /// `*this + a * b`
  HWY_INLINE Numbers plus(const Numbers& a, const Numbers& b) const {
    if constexpr (is_real) return of(hn::MulAdd(a.real(), b.real(), real()));
    return of(hn::NegMulAdd(a.imag(), b.imag(), hn::MulAdd(a.real(), b.real(), real())),
              hn::MulAdd(a.imag(), b.real(), hn::MulAdd(a.real(), b.imag(), imag())));
  }
  /// `*this` where the mask is set, and `other` elsewhere.
  HWY_INLINE Numbers where(Mask mask, const Numbers& other) const {
    return of(hn::IfThenElse(mask, real(), other.real()),
              hn::IfThenElse(mask, imag(), other.imag()));
  }
  HWY_INLINE void swap_where(Mask mask, Numbers& other) {
    const Numbers own = *this;
    *this = other.where(mask, own);
    other = own.where(mask, other);
  }

  std::array<V, parts_of<T>> parts;
};

/// The power of two at or below a magnitude, held to where its reciprocal is a normal number too.
template <class V>
HWY_INLINE V unit_below(V magnitude) {
  using Limits = std::numeric_limits<hn::TFromV<V>>;
  const V power = hn::And(magnitude, hn::Inf(hn::DFromV<V>()));
  return hn::Min(hn::Max(power, splat<V>(Limits::min())), splat<V>(1 / Limits::min()));
}

/// Row-major, in the arena of the thread.
template <class T>
class LaneMatrix {
 public:
  using N = Numbers<T>;
  using V = typename N::V;

  LaneMatrix(TileScope& scope, int64_t rows, int64_t columns)
      : rows(rows), columns(columns), elements_(scope.take_array<N>(rows * columns)) {}

  HWY_INLINE N& operator()(int64_t row, int64_t column) const {
    return elements_[(row * columns) + column];
  }

  /// `entries` are columns of the block.
  HWY_INLINE void load(const ConstBlock& block, Range entries) const {
    for (int64_t index = 0; index < rows * columns; ++index)
      elements_[index] = N::load(block.row_as<const T>(index) + entries.first, entries.count);
  }
  /// Its first rows, unless the block is null.
  HWY_INLINE void store(const Block& block, Range entries, int64_t height) const {
    for (int64_t index = 0; block.data != nullptr && index < height * columns; ++index)
      elements_[index].store(block.row_as<T>(index) + entries.first, entries.count);
  }
  HWY_INLINE void store(const Block& block, Range entries) const { store(block, entries, rows); }

  HWY_INLINE void fill_with_identity() const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        (*this)(row, column) = N::all(row == column ? 1 : 0);
    }
  }
  /// Mirrors the lower triangle.
  HWY_INLINE void make_hermitian() const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < row; ++column)
        (*this)(column, row) = (*this)(row, column).conj();
    }
  }

  HWY_INLINE typename N::Mask is_not_finite() const {
    // Zero times a finite number is zero, and NaN otherwise.
    const V zero = hn::Zero(N::d);
    V marks = zero;
    for (int64_t index = 0; index < rows * columns; ++index) {
      for (const V part : elements_[index].parts) marks = hn::Or(marks, part * zero);
    }
    return hn::IsNaN(marks);
  }

  /// Divides it by a power of two that brings its largest element near 1, and returns that.
  HWY_INLINE V normalise() const {
    V largest = hn::Zero(N::d);
    for (int64_t index = 0; index < rows * columns; ++index)
      largest = hn::Max(largest, elements_[index].largest_part());
    const V unit = unit_below(largest);
    const V factor = splat<V>(1) / unit;
    for (int64_t index = 0; index < rows * columns; ++index)
      elements_[index] = elements_[index] * factor;
    return unit;
  }

  HWY_INLINE void swap_rows(typename N::Mask mask, int64_t one, int64_t other,
                            int64_t first) const {
    for (int64_t column = first; column < columns; ++column)
      (*this)(one, column).swap_where(mask, (*this)(other, column));
  }
  HWY_INLINE void swap_columns(typename N::Mask mask, int64_t one, int64_t other) const {
    for (int64_t row = 0; row < rows; ++row)
      (*this)(row, one).swap_where(mask, (*this)(row, other));
  }
  /// Adds a multiple of one row to another, from a column on.
  HWY_INLINE void add_row(const N factor, int64_t source, int64_t target, int64_t first) const {
    const N* from = &(*this)(source, 0);
    N* to = &(*this)(target, 0);
    for (int64_t column = first, end = columns; column < end; ++column)
      to[column] = to[column].plus(factor, from[column]);
  }

  int64_t rows;
  int64_t columns;

 private:
  N* elements_;
};

/// The first fault of each lane.
template <class T>
class LaneStatuses {
 public:
  using N = Numbers<T>;

  HWY_INLINE LaneStatuses() : codes_(hn::Zero(N::d)) {}

  HWY_INLINE void note(typename N::Mask mask, int64_t fault) {
    codes_ = hn::IfThenElse(hn::And(mask, codes_ == hn::Zero(N::d)), splat<typename N::V>(fault),
                            codes_);
  }
  HWY_INLINE void store(Status* statuses, Range entries) const {
    const hn::Rebind<Status, typename N::D> d;
    if constexpr (sizeof(RealOf<T>) == sizeof(Status)) {
      store_first(hn::ConvertTo(d, codes_), d, statuses + entries.first, entries.count);
    } else {
      store_first(hn::DemoteTo(d, codes_), d, statuses + entries.first, entries.count);
    }
  }

 private:
  typename N::V codes_;
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
