// What the formulas of whole quotients and remainders share. Compiled once per target.
#if defined(TENON_DIVISION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_DIVISION_INL
#undef TENON_DIVISION_INL
#else
#define TENON_DIVISION_INL
#endif

#include <array>
#include <limits>
#include <string_view>

#include "kernels/elementwise/formula_inl.hpp"
#include "kernels/simd/small_integer_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// `divisor`, with 1 for the zeros that pad a tail and for -1, whose quotient can overflow.
template <class V>
HWY_INLINE V safe_divisor(V divisor) {
  auto is_unsafe = divisor == splat<V>(0);
  if constexpr (hwy::IsSigned<hn::TFromV<V>>()) {
    is_unsafe = hn::Or(is_unsafe, divisor == splat<V>(-1));
  }
  return hn::IfThenElse(is_unsafe, splat<V>(1), divisor);
}

/// Highway divides through floats at some length, so one copy serves every formula.
template <class V>
HWY_NOINLINE V any_quotient(V a, V b) {
  const V quotient = hn::Div(a, safe_divisor(b));
  if constexpr (hwy::IsSigned<hn::TFromV<V>>()) {
    return hn::IfThenElse(b == splat<V>(-1), hn::Neg(a), quotient);
  } else {
    return quotient;
  }
}

template <class V>
HWY_INLINE V truncated_quotient(V a, V b) {
  if constexpr (sizeof(hn::TFromV<V>) == sizeof(double)) {
    // A quotient of these that is not whole is too far from a whole number to round to it.
    if (are_small(a, b))
      return double_to_small(hn::DFromV<V>(), hn::Trunc(small_to_double(a) / small_to_double(b)));
  }
  return any_quotient(a, b);
}

struct Division : Takes<2> {
  static constexpr std::string_view undefined_message = "integer division by zero";

  struct Undefined {
    template <class V>
    static HWY_INLINE auto apply(V /*dividend*/, V divisor) {
      return to_bools<V>(divisor == splat<V>(0));
    }
  };
};

/// Whether a truncated quotient that leaves `rest` is above the floored one.
template <class V>
HWY_INLINE auto was_rounded_up(V rest, V divisor) {
  const V zero = splat<V>(0);
  return hn::AndNot(rest == zero, (rest ^ divisor) < zero);
}

/// How often the magnitude of one float holds that of another, and exactly what is left.
template <class V>
struct FloatDivision {
  V count;
  V rest;
  /// Whether the quotient is negative and not whole, so that flooring differs from truncating.
  hn::Mask<hn::DFromV<V>> floors_outward;
};

template <class V>
HWY_INLINE FloatDivision<V> divide_floats(V a, V b) {
  const V zero = splat<V>(0);
  const V dividend = hn::Abs(a);
  const V divisor = hn::Abs(b);
  const V count = hn::Floor(dividend / divisor);
  // A count of 0 must not meet an infinite divisor.
  const V rest = hn::IfThenElse(count == zero, dividend, hn::NegMulAdd(count, divisor, dividend));
  const auto is_one_too_many = rest < zero;
  return {.count = count - hn::IfThenElseZero(is_one_too_many, splat<V>(1)),
          .rest = rest + hn::IfThenElseZero(is_one_too_many, divisor),
          .floors_outward = hn::AndNot(rest == zero, hn::IsNegative(a ^ b))};
}

/// `Function::from_parts`, or `Function::exact` where the count is too large to leave an exact
/// rest. Without a fused multiply-add, that is any count above 1.
template <class Function, class V, class T = hn::TFromV<V>>
HWY_INLINE V from_float_division(V a, V b) {
  const hn::DFromV<V> d;
  const FloatDivision<V> parts = divide_floats(a, b);
  const V result = Function::from_parts(parts, a, b);
  const T limit = HWY_NATIVE_FMA ? 1 / std::numeric_limits<T>::epsilon() : 2;
  const auto is_hard = hn::Abs(a / b) >= splat<V>(limit);
  if (hn::AllFalse(d, is_hard)) return result;
  std::array<T, hn::MaxLanes(d)> lanes;
  std::array<T, hn::MaxLanes(d)> divisors;
  hn::StoreU(a, d, lanes.data());
  hn::StoreU(b, d, divisors.data());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    lanes[lane] = static_cast<T>(Function::exact(lanes[lane], divisors[lane]));
  }
  return hn::IfThenElse(is_hard, hn::LoadU(d, lanes.data()), result);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
