// The formulas that round and classify.
#include <complex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/rounding_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/hypot_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

// A result of zero keeps the sign, which the targets without a rounding instruction can lose.

template <class T>
struct Formula<Op::Floor, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      return hn::CopySign(hn::Floor(x), x);
    }
  }
};

template <class T>
struct Formula<Op::Ceil, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      return hn::CopySign(hn::Ceil(x), x);
    }
  }
};

template <class T>
struct Formula<Op::Trunc, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      return hn::CopySign(hn::Trunc(x), x);
    }
  }
};

template <class T>
struct Formula<Op::Round, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      return hn::CopySign(hn::Round(x), x);
    }
  }
  template <class V>
  static HWY_INLINE Complex<V> apply(Complex<V> x) {
    return {apply(x.real), apply(x.imag)};
  }
};

template <class T>
struct Formula<Op::Isnan, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE auto apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Set(Like<std::uint8_t, V>(), 0);
    } else {
      return to_bools<V>(hn::IsNaN(x));
    }
  }
  template <class V>
  static HWY_INLINE auto apply(Complex<V> x) {
    return to_bools<V>(hn::Or(hn::IsNaN(x.real), hn::IsNaN(x.imag)));
  }
};

template <class T>
struct Formula<Op::Isinf, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE auto apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Set(Like<std::uint8_t, V>(), 0);
    } else {
      return to_bools<V>(hn::IsInf(x));
    }
  }
  template <class V>
  static HWY_INLINE auto apply(Complex<V> x) {
    return to_bools<V>(hn::Or(hn::IsInf(x.real), hn::IsInf(x.imag)));
  }
};

template <class T>
struct Formula<Op::Isfinite, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE auto apply(V x) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Set(Like<std::uint8_t, V>(), 1);
    } else {
      return to_bools<V>(hn::IsFinite(x));
    }
  }
  template <class V>
  static HWY_INLINE auto apply(Complex<V> x) {
    return to_bools<V>(hn::And(hn::IsFinite(x.real), hn::IsFinite(x.imag)));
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

/// f64 holds bools and the narrower integers exactly.
constexpr DType compared_in(DType dtype) {
  const bool is_whole = is_bool(dtype) || is_integer(dtype);
  return is_whole && itemsize(dtype) < 8 ? DType::F64 : widened(dtype);
}

struct RoundingMaker {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    if constexpr (op != Op::Isclose) {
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

RowKernels find_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, RoundingMaker, family::rounding>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);

RowKernels rounding_kernels(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(op, dtype);
}

}  // namespace tenon::kernels
#endif
