// Turns the formula of an operation into the row kernels that the table asks for. Compiled once per
// target.
#if defined(TENON_FORMULA_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_FORMULA_INL
#undef TENON_FORMULA_INL
#else
#define TENON_FORMULA_INL
#endif

#include <cstring>

#include "core/fail.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// An operation on elements of type `T`. A specialisation derives from `Takes`, and has
/// - `apply`, on vectors, for its `Simd` rows;
/// - or for complex ones, `Interleaved`, a formula on vectors in which the parts alternate;
/// - `scalar`, on complex elements, for its `Scalar` rows;
/// - or beside that, `Ordinary`, with `holds` and `apply` on complex f64 vectors: a formula that is
///   right only for some operands, and leaves the rest to `scalar`;
/// - if some operands have no result, `Undefined`, a formula for those, and `undefined_message`;
/// - if two functions share its row, `Variant`, the formula of the second.
template <Op op, class T>
struct Formula;

/// What `scalar` computes in. In c128, the intermediate values of a c64 function neither overflow
/// nor lose accuracy.
using Number = std::complex<double>;

enum class Sign : std::uint8_t { Matters, Ignored };

/// A formula that ignores the sign of integers shares its kernels between signed and unsigned.
template <std::size_t count, Sign signedness = Sign::Matters>
struct Takes {
  static constexpr std::size_t arity = count;
  static constexpr Sign sign = signedness;
};

/// The formula that gives its operand back.
struct Unchanged {
  static HWY_INLINE auto apply(auto x) { return x; }
};

template <class T, std::size_t>
using Repeated = T;

template <class Function, class Out, class In, std::size_t... input>
void scalar_row(const void* const* inputs, void* output, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    static_cast<Out*>(output)[index] =
        static_cast<Out>(Function::scalar(Number(static_cast<const In*>(inputs[input])[index])...));
  }
}

/// Takes the parts of complex numbers for real ones.
template <RowKernel on_reals>
void by_parts(const void* const* inputs, void* output, std::size_t count) {
  on_reals(inputs, output, 2 * count);
}

/// The formula of a complex function that has an `Ordinary` one. Like `scalar`, it computes in
/// c128.
template <class Function>
struct Patched {
  template <class V, class... Others>
  static HWY_INLINE Complex<V> apply(Complex<V> z, Others... others) {
    if constexpr (sizeof(hn::TFromV<V>) == sizeof(double)) {
      return in_c128(z, others...);
    } else {
      const hn::DFromV<V> d;
      const hn::RepartitionToWide<decltype(d)> wide;
      const auto lower = [&](Complex<V> x) HWY_ATTR {
        return Wide{hn::PromoteLowerTo(wide, x.real), hn::PromoteLowerTo(wide, x.imag)};
      };
      const auto upper = [&](Complex<V> x) HWY_ATTR {
        return Wide{hn::PromoteUpperTo(wide, x.real), hn::PromoteUpperTo(wide, x.imag)};
      };
      const Wide first = in_c128(lower(z), lower(others)...);
      const Wide second = in_c128(upper(z), upper(others)...);
      const hn::Half<decltype(d)> half;
      return {hn::Combine(d, hn::DemoteTo(half, second.real), hn::DemoteTo(half, first.real)),
              hn::Combine(d, hn::DemoteTo(half, second.imag), hn::DemoteTo(half, first.imag))};
    }
  }

 private:
  using D = hn::ScalableTag<double>;
  using Wide = Complex<hn::Vec<D>>;
  using Elements = std::array<std::complex<double>, hn::MaxLanes(D())>;

  template <class... Operands>
  static HWY_INLINE Wide in_c128(Operands... operands) {
    const Wide result = Function::Ordinary::apply(operands...);
    const auto is_ordinary = Function::Ordinary::holds(operands...);
    if (HWY_LIKELY(hn::AllTrue(D(), is_ordinary))) return result;
    const Elements exact = each(elements_of(operands)...);
    const Wide patch = load(D(), exact.data());
    return {hn::IfThenElse(is_ordinary, result.real, patch.real),
            hn::IfThenElse(is_ordinary, result.imag, patch.imag)};
  }

  static HWY_INLINE Elements elements_of(Wide z) {
    Elements elements;
    store(z, elements.data());
    return elements;
  }

  template <class... Operands>
  static HWY_NOINLINE Elements each(const Operands&... operands) {
    Elements results;
    for (std::size_t lane = 0; lane < results.size(); ++lane)
      results[lane] = Function::scalar(operands[lane]...);
    return results;
  }
};

/// A formula for f32, on the bits of halves.
template <class Function, class Format>
struct OnHalves {
  using Widest = float;

  template <class... Codes>
  static HWY_INLINE auto apply(Codes... codes) {
    return Format::Encode::apply(Function::apply(Format::Decode::apply(codes)...));
  }
};

/// The operations that are common enough to be worth a kernel for each half.
constexpr bool has_half_rows(Op op) {
  constexpr std::array common{Op::Add,  Op::Sub,     Op::Mul,     Op::Div, Op::Divide,
                              Op::Relu, Op::Maximum, Op::Minimum, Op::Exp, Op::Log,
                              Op::Sqrt, Op::Sin,     Op::Cos,     Op::Tanh};
  return std::ranges::count(common, op) != 0;
}

template <class Function, DType dtype, std::size_t... input>
constexpr RowKernel half_row(std::index_sequence<input...> /*inputs*/) {
  using Code = std::uint16_t;
  using Halved = OnHalves<Function, typename Stored<dtype>::Format>;
  return VectorRow<Halved, Code, Repeated<Code, input>...>::run;
}

template <class Function, class... In>
void checking_row(const void* const* inputs, void* output, std::size_t count) {
  VectorRow<typename Function::Undefined, bool, In...>::run(inputs, output, count);
  if (std::memchr(output, 1, count) != nullptr) reject("{}", Function::undefined_message);
}

template <Op op, Engine engine, class Out, class In, std::size_t... input>
constexpr RowKernels kernels_of(std::index_sequence<input...> /*inputs*/) {
  using Function = Formula<op, In>;
  RowKernels kernels;
  if constexpr (engine == Engine::Scalar) {
    kernels.apply = scalar_row<Function, Out, In, input...>;
  } else if constexpr (is_complex_element<In> && requires { typename Function::Interleaved; }) {
    using Part = Lane<In>;
    kernels.apply = by_parts<VectorRow<typename Function::Interleaved, Part, Part, Part>::run>;
  } else if constexpr (is_complex_element<In> && requires { typename Function::Ordinary; }) {
    using Shared = Patched<Formula<op, std::complex<double>>>;
    kernels.apply = VectorRow<Shared, Out, Repeated<In, input>...>::run;
  } else {
    kernels.apply = VectorRow<Function, Out, Repeated<In, input>...>::run;
  }
  if constexpr (requires { typename Function::Variant; }) {
    kernels.variant = VectorRow<typename Function::Variant, Out, Repeated<In, input>...>::run;
  }
  if constexpr (std::is_integral_v<In> && requires { typename Function::Undefined; }) {
    kernels.check = checking_row<Function, Repeated<In, input>...>;
  }
  return kernels;
}

/// The `Factory` of elementwise kernels, for `kernel_for`.
struct FromFormula {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    constexpr Capability row = whole_row(op, dtype);
    using Traits = Formula<op, float>;
    constexpr auto shared = [](DType exact) {
      return Traits::sign == Sign::Ignored ? unsigned_of(exact) : exact;
    };
    using In = ElementOf<shared(operand_dtype(row))>;
    using Out = ElementOf<shared(widened(row.output))>;
    constexpr auto inputs = std::make_index_sequence<Traits::arity>();
    RowKernels kernels = kernels_of<op, row.engine, Out, In>(inputs);
    if constexpr (dtype != widened(dtype) && has_half_rows(op))
      kernels.on_halves = half_row<Traits, dtype>(inputs);
    kernels.operands.fill(operand_dtype(row));
    kernels.result = widened(row.output);
    return kernels;
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
