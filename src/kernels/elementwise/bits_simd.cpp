// The formulas of bitwise and logical operations.
#include <type_traits>

#include "kernels/elementwise/formula_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V last_bit() {
  return splat<V>((8 * sizeof(hn::TFromV<V>)) - 1);
}

/// False for the counts that shift every bit out: the negative ones, and those of the width or
/// more.
template <class V>
HWY_INLINE auto is_inside_lane(V count) {
  return (count & last_bit<V>()) == count;
}

}  // namespace

template <Op op, class T>
  requires(op == Op::BitwiseAnd || op == Op::BitwiseOr || op == Op::BitwiseXor)
struct Formula<op, T> : Takes<2, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    if constexpr (op == Op::BitwiseAnd) return a & b;
    return op == Op::BitwiseOr ? a | b : a ^ b;
  }
};

template <class T>
struct Formula<Op::BitwiseInvert, T> : Takes<1, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return std::is_same_v<T, bool> ? x ^ splat<V>(1) : hn::Not(x);
  }
};

template <class T>
struct Formula<Op::BitwiseLeftShift, T> : Takes<2, Sign::Ignored> {
  template <class V>
  static HWY_INLINE V apply(V x, V count) {
    return hn::IfThenElseZero(is_inside_lane(count), hn::Shl(x, count & last_bit<V>()));
  }
};

template <class T>
struct Formula<Op::BitwiseRightShift, T> : Takes<2> {
  template <class V>
  static HWY_INLINE V apply(V x, V count) {
    if constexpr (std::is_unsigned_v<T>) {
      return hn::IfThenElseZero(is_inside_lane(count), hn::Shr(x, count & last_bit<V>()));
    } else {
      return hn::Shr(x, hn::IfThenElse(is_inside_lane(count), count, last_bit<V>()));
    }
  }
};

namespace {

constexpr Op bitwise_form(Op op) {
  switch (op) {
    case Op::LogicalAnd: return Op::BitwiseAnd;
    case Op::LogicalOr: return Op::BitwiseOr;
    case Op::LogicalXor: return Op::BitwiseXor;
    case Op::LogicalNot: return Op::BitwiseInvert;
    default: return op;
  }
}

/// A logical operation is the bitwise one, on operands that are read as bools.
struct BitsMaker {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    return FromFormula::make<bitwise_form(op), bitwise_form(op) == op ? dtype : DType::Bool>();
  }
};

RowKernels bits_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, BitsMaker, family::bits>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(bits_kernels, (Op op, DType dtype), (op, dtype))
