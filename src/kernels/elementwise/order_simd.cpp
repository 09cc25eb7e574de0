// The formulas that compare and choose.
#include <complex>

#include "kernels/elementwise/formula_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class T>
struct Formula<Op::Maximum, T> : Takes<2> {
  static HWY_INLINE auto apply(auto a, auto b) { return maximum(a, b); }
};

template <class T>
struct Formula<Op::Minimum, T> : Takes<2> {
  static HWY_INLINE auto apply(auto a, auto b) { return minimum(a, b); }
};

template <Op op, class T>
  requires(op == Op::Fmax || op == Op::Fmin)
struct Formula<op, T> : Takes<2> {
  template <class V>
  static HWY_INLINE V apply(V a, V b) {
    const auto wins = op == Op::Fmax ? a > b : a < b;
    if constexpr (std::is_integral_v<T>) {
      return hn::IfThenElse(wins, a, b);
    } else {
      return hn::IfThenElse(hn::Or(wins, hn::IsNaN(b)), a, b);
    }
  }
};

template <class T>
struct Formula<Op::Clamp, T> : Takes<3> {
  template <class V>
  static HWY_INLINE V apply(V x, V low, V high) {
    return minimum(maximum(x, low), high);
  }
};

template <class T>
struct Formula<Op::Relu, T> : Takes<1> {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return hn::IfThenZeroElse(x <= splat<V>(0), x);
  }
};

template <class T>
struct Formula<Op::Compare, T> : Takes<2, Sign::Ignored> {
  template <class V>
  static HWY_INLINE auto apply(V a, V b) {
    return to_bools<V>(a == b);
  }
  template <class V>
  static HWY_INLINE auto apply(Complex<V> a, Complex<V> b) {
    return to_bools<V>(hn::And(a.real == b.real, a.imag == b.imag));
  }

  struct Variant {
    template <class V>
    static HWY_INLINE auto apply(V a, V b) {
      const auto is_equal = Formula::apply(a, b);
      return is_equal ^ splat<decltype(Formula::apply(a, b))>(1);
    }
  };
};

template <class T>
struct Formula<Op::CompareOrder, T> : Takes<2> {
  template <class V>
  static HWY_INLINE auto apply(V a, V b) {
    return to_bools<V>(a < b);
  }

  struct Variant {
    template <class V>
    static HWY_INLINE auto apply(V a, V b) {
      return to_bools<V>(a <= b);
    }
  };
};

namespace {

struct Choose {
  template <class Bools, class V>
  static HWY_INLINE V apply(Bools condition, V a, V b) {
    return hn::IfThenElse(resize_lanes<hn::TFromV<V>>(condition) == splat<V>(0), b, a);
  }
};

/// An element fills a vector, and only the chosen one is loaded.
void choose_c128(const void* const* inputs, void* output, std::size_t count) {
  const auto* conditions = static_cast<const std::uint8_t*>(inputs[0]);
  const std::array sources{static_cast<const double*>(inputs[2]),
                           static_cast<const double*>(inputs[1])};
  for (std::size_t index = 0; index < count; ++index)
    store(load(hn::Full128<double>(), sources[conditions[index] != 0 ? 1 : 0] + (2 * index)),
          static_cast<double*>(output) + (2 * index));
}

struct OrderMaker {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    if constexpr (op != Op::Select) {
      return FromFormula::make<op, dtype>();
    } else {
      // Select moves bits, so it goes by size and does not widen halves.
      using Bits = hwy::UnsignedFromSize<std::min<std::size_t>(itemsize(dtype), 8)>;
      return {.apply = dtype == DType::C128 ? choose_c128
                                            : VectorRow<Choose, Bits, bool, Bits, Bits>::run,
              .operands = {DType::Bool, dtype, dtype},
              .result = dtype};
    }
  }
};

RowKernels order_kernels(Op op, DType dtype) {
  return kernel_for<RowKernels, OrderMaker, family::order>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(order_kernels, (Op op, DType dtype), (op, dtype))
