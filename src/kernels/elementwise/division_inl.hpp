// What the formulas that divide integers share. Compiled once per target.
#if defined(TENON_DIVISION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_DIVISION_INL
#undef TENON_DIVISION_INL
#else
#define TENON_DIVISION_INL
#endif

#include <string_view>

#include "kernels/elementwise/formula_inl.hpp"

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
HWY_NOINLINE V truncated_quotient(V a, V b) {
  const V quotient = hn::Div(a, safe_divisor(b));
  if constexpr (hwy::IsSigned<hn::TFromV<V>>()) {
    return hn::IfThenElse(b == splat<V>(-1), hn::Neg(a), quotient);
  } else {
    return quotient;
  }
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

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
