// The formulas that round and classify.

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <Op op, class T>
  requires(op == Op::Floor || op == Op::Ceil || op == Op::Trunc || op == Op::Round)
struct Formula<op, T> : Takes<1, Sign::Ignored> {
  /// A result of zero keeps the sign, which the targets without a rounding instruction can lose.
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      return hn::CopySign(rounded(x), x);
    }
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x) {
    return {apply(x.real), apply(x.imag)};
  }
  template <class V>
  static HWY_INLINE V rounded(V x) {
    if constexpr (op == Op::Floor) return hn::Floor(x);
    if constexpr (op == Op::Ceil) return hn::Ceil(x);
    return op == Op::Trunc ? hn::Trunc(x) : hn::Round(x);
  }
};

template <Op op, class T>
  requires(op == Op::Isnan || op == Op::Isinf || op == Op::Isfinite)
struct Formula<op, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE auto apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Set(Like<std::uint8_t, V>(), op == Op::Isfinite ? 1 : 0);
    } else {
      return to_bools<V>(holds(x));
    }
  }
  template <class V>
  static HWY_INLINE auto apply(Complex<V> x) {
    const auto real = holds(x.real);
    const auto imag = holds(x.imag);
    return to_bools<V>(op == Op::Isfinite ? hn::And(real, imag) : hn::Or(real, imag));
  }
  template <class V>
  static HWY_INLINE auto holds(V x) {
    if constexpr (op == Op::Isnan) return hn::IsNaN(x);
    return op == Op::Isinf ? hn::IsInf(x) : hn::IsFinite(x);
  }
};

template <class T>
struct Formula<Op::Signbit, T> : Takes<1> {
  template <class V>
  static HWY_INLINE auto apply(V x) {
    if constexpr (std::is_unsigned_v<T>) {
      return hn::Zero(Like<std::uint8_t, V>());
    } else {
      return to_bools<V>(hn::IsNegative(x));
    }
  }
};

namespace {

/// `tolerances` holds the relative one and the absolute one.
template <class V>
HWY_INLINE auto is_tolerated(V distance, V magnitude, Complex<V> tolerances) {
  return distance <= (magnitude * tolerances.real) + tolerances.imag;
}

template <bool nan_is_close>
struct Close {
  template <class V, class Real>
  static HWY_INLINE auto apply(V a, V b, Complex<Real> tolerances) {
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      const auto is_near = is_tolerated(hn::Abs(a - b), hn::Abs(b), tolerances);
      auto is_close = hn::Or(a == b, hn::And(is_near, hn::IsFinite(b)));
      if constexpr (nan_is_close) is_close = hn::Or(is_close, hn::And(hn::IsNaN(a), hn::IsNaN(b)));
      return to_bools<V>(is_close);
    } else {
      // The distance is taken first, so that integers beyond 2^53 can still be told apart.
      const hn::DFromV<Real> d;
      const auto distance = hn::BitCast(Like<std::uint64_t, V>(), hn::Max(a, b) - hn::Min(a, b));
      const auto is_near =
          is_tolerated(hn::ConvertTo(d, distance), hn::Abs(hn::ConvertTo(d, b)), tolerances);
      return to_bools<V>(hn::Or(a == b, hn::RebindMask(hn::DFromV<V>(), is_near)));
    }
  }

  template <class V>
  static HWY_INLINE auto apply(Complex<V> a, Complex<V> b, Complex<V> tolerances) {
    const auto is_near =
        is_tolerated(hypot(a.real - b.real, a.imag - b.imag), hypot(b.real, b.imag), tolerances);
    const auto is_finite = hn::And(hn::IsFinite(b.real), hn::IsFinite(b.imag));
    const auto is_equal = hn::And(a.real == b.real, a.imag == b.imag);
    const auto is_close = to_bools<V>(hn::Or(is_equal, hn::And(is_near, is_finite)));
    using Nan = Formula<Op::Isnan, float>;
    return nan_is_close ? is_close | (Nan::apply(a) & Nan::apply(b)) : is_close;
  }
};

/// The second operand stands for NaN, and the parts of the third for the two infinities. Each is
/// one number throughout.
template <class T, std::size_t parts>
void make_finite(const void* const* inputs, void* output, std::size_t count) {
  const hn::ScalableTag<T> d;
  const auto nan = hn::Set(d, *static_cast<const T*>(inputs[1]));
  const auto positive = hn::Set(d, static_cast<const T*>(inputs[2])[0]);
  const auto negative = hn::Set(d, static_cast<const T*>(inputs[2])[1]);
  const void* const source = inputs[0];
  for_each_vector<T>(static_cast<int64_t>(parts * count), [&](auto at) HWY_ATTR {
    const auto x = at.load(source);
    const auto other =
        hn::IfThenElse(hn::IsNaN(x), nan, hn::IfNegativeThenElse(x, negative, positive));
    at.store(hn::IfThenElse(hn::Abs(x) < hn::Inf(d), x, other), output);
  });
}

/// f64 holds bools and the narrower integers exactly.
constexpr DType compared_in(DType dtype) {
  const bool is_whole = is_bool(dtype) || is_integer(dtype);
  return is_whole && itemsize(dtype) < 8 ? DType::F64 : widened(dtype);
}

struct RoundingMaker {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    if constexpr (op == Op::NanToNum && !is_float(real_dtype(dtype))) {
      // Whole numbers come alone, and stay as they are.
      return FromFormula::make<Op::Round, dtype>();
    } else if constexpr (op == Op::NanToNum) {
      using T = ElementOf<widened(dtype)>;
      using Pair = std::complex<Lane<T>>;
      return {.apply = make_finite < Lane<T>,
              is_complex(dtype) ? 2 : 1 >,
              .operands = {dtype_of<T>, dtype_of<Lane<T>>, dtype_of<Pair>},
              .result = dtype_of<T>};
    } else if constexpr (op != Op::Isclose) {
      return FromFormula::make<op, dtype>();
    } else {
      constexpr DType operand = compared_in(dtype);
      constexpr DType tolerances = real_dtype(operand) == DType::F32 ? DType::C64 : DType::C128;
      using T = ElementOf<operand>;
      return {.apply = VectorRow<Close<false>, bool, T, T, ElementOf<tolerances>>::run,
              .variant = VectorRow<Close<true>, bool, T, T, ElementOf<tolerances>>::run,
              .operands = {operand, operand, tolerances},
              .result = DType::Bool};
    }
  }
};

RowKernels rounding_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, RoundingMaker, family::rounding>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(rounding_kernels, (Op op, DType dtype), (op, dtype))
