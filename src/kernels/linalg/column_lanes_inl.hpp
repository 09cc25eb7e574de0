// Arithmetic on vectors of a real or complex column, as it lies. Compiled once per target.
#if defined(TENON_COLUMN_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_COLUMN_LANES_INL
#undef TENON_COLUMN_LANES_INL
#else
#define TENON_COLUMN_LANES_INL
#endif

#include "kernels/linalg/matrix_view.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct ColumnAccess {
  using Real = RealOf<T>;
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  /// The elements in a vector.
  static constexpr int64_t width = hn::MaxLanes(D()) / parts_of<T>;

  static HWY_INLINE V zero() { return hn::Zero(d); }
  static HWY_INLINE V load(const T* first) {
    return hn::LoadU(d, reinterpret_cast<const Real*>(first));
  }
  static HWY_INLINE V load(const T* first, int64_t count) {
    return load_first(d, reinterpret_cast<const Real*>(first), count * parts_of<T>);
  }
  static HWY_INLINE void store(V values, T* first) {
    hn::StoreU(values, d, reinterpret_cast<Real*>(first));
  }
  static HWY_INLINE void store(V values, T* first, int64_t count) {
    store_first(values, d, reinterpret_cast<Real*>(first), count * parts_of<T>);
  }

  /// Calls `body(at)` for each whole vector of a range, and `body(at, count)` for the rest.
  template <class Body>
  static HWY_INLINE void sweep(int64_t at, int64_t end, const Body& body) {
    for (; at + width <= end; at += width) body(at);
    if (at < end) body(at, end - at);
  }
};

template <class T>
struct ColumnLanes : ColumnAccess<T> {
  using V = typename ColumnAccess<T>::V;
  using ColumnAccess<T>::d;
  /// One number, ready to multiply by.
  using Broadcast = V;
  /// The partial sums of a dot product.
  using Dot = V;

  static HWY_INLINE V magnitudes(V values) { return hn::Abs(values); }

  static HWY_INLINE Broadcast broadcast(T value) { return hn::Set(d, value); }
  static HWY_INLINE V multiply(V values, Broadcast factor) { return values * factor; }
  static HWY_INLINE V multiply_add(V values, Broadcast factor, V sums) {
    return hn::MulAdd(values, factor, sums);
  }

  static HWY_INLINE V broadcast_divisor(T value) { return hn::Set(d, value); }
  static HWY_INLINE V divide(V values, V divisor) { return values / divisor; }

  static HWY_INLINE Dot empty_dot() { return hn::Zero(d); }
  static HWY_INLINE void add_to_dot(Dot& dot, V left, V right) {
    dot = hn::MulAdd(left, right, dot);
  }
  static HWY_INLINE T total(Dot dot) { return hn::ReduceSum(d, dot); }
};

template <class Real>
struct ColumnLanes<std::complex<Real>> : ColumnAccess<std::complex<Real>> {
  using T = std::complex<Real>;
  using V = typename ColumnAccess<T>::V;
  using ColumnAccess<T>::d;

  /// The factors of an element's parts as they lie, and of the same exchanged.
  struct Broadcast {
    V straight;
    V crossed;
  };
  /// Dividing is multiplying by `turn` and dividing by a real number, as in Smith's method.
  struct Divisor {
    Broadcast turn;
    V length;
  };
  /// The products of like parts, and of unlike ones.
  struct Dot {
    V straight;
    V crossed;
  };

  static HWY_INLINE V exchanged(V values) { return hn::Reverse2(d, values); }
  static HWY_INLINE V magnitudes(V values) { return hn::Abs(values) + exchanged(hn::Abs(values)); }

  static HWY_INLINE Broadcast broadcast(T value) {
    return {hn::Set(d, value.real()),
            hn::OddEven(hn::Set(d, value.imag()), hn::Set(d, -value.imag()))};
  }
  static HWY_INLINE V multiply(V values, const Broadcast& factor) {
    return hn::MulAdd(exchanged(values), factor.crossed, values * factor.straight);
  }
  static HWY_INLINE V multiply_add(V values, const Broadcast& factor, V sums) {
    return hn::MulAdd(exchanged(values), factor.crossed, hn::MulAdd(values, factor.straight, sums));
  }

  static HWY_INLINE Divisor broadcast_divisor(T value) {
    const bool is_upright = std::abs(value.real()) < std::abs(value.imag());
    const Real longer = is_upright ? value.imag() : value.real();
    const Real shorter = is_upright ? value.real() : value.imag();
    const Real slope = shorter / longer;
    // Halving both keeps the sums of the largest numbers finite.
    const Real scale = std::abs(longer) > 1 ? 0.5 : 1;
    return {broadcast(scale * (is_upright ? T(slope, -1) : T(1, -slope))),
            hn::Set(d, (scale * longer) + (scale * shorter * slope))};
  }
  static HWY_INLINE V divide(V values, const Divisor& divisor) {
    return multiply(values, divisor.turn) / divisor.length;
  }

  static HWY_INLINE Dot empty_dot() { return {hn::Zero(d), hn::Zero(d)}; }
  /// The left operand is conjugated.
  static HWY_INLINE void add_to_dot(Dot& dot, V left, V right) {
    dot.straight = hn::MulAdd(left, right, dot.straight);
    dot.crossed = hn::MulAdd(left, exchanged(right), dot.crossed);
  }
  static HWY_INLINE T total(const Dot& dot) {
    return {hn::ReduceSum(d, dot.straight),
            hn::ReduceSum(d, hn::OddEven(hn::Neg(dot.crossed), dot.crossed))};
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
