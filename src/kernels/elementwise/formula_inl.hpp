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
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// An operation on elements of type `T`. A specialisation derives from `Takes`, and has
/// - `apply`, on vectors, for its `Simd` rows;
/// - `scalar`, on complex elements, for its `Scalar` rows;
/// - if some operands have no result, `Undefined`, a formula for those, and `undefined_message`;
/// - if two functions share its row, `Variant`, the formula of the second.
template <Op op, class T>
struct Formula;

enum class Sign : std::uint8_t { Matters, Ignored };

/// A formula that ignores the sign of integers shares its kernels between signed and unsigned.
template <std::size_t count, Sign signedness = Sign::Matters>
struct Takes {
  static constexpr std::size_t arity = count;
  static constexpr Sign sign = signedness;
};

/// The formula that gives its operand back.
struct Unchanged {
  template <class V>
  static HWY_INLINE V apply(V x) {
    return x;
  }
};

template <class T, std::size_t>
using Repeated = T;

template <class Function, class Out, class In, std::size_t... input>
void scalar_row(const void* const* inputs, void* output, std::size_t count) {
  // In c128, the intermediate values of a c64 function neither overflow nor lose accuracy.
  using Wide = std::complex<double>;
  for (std::size_t index = 0; index < count; ++index) {
    static_cast<Out*>(output)[index] =
        static_cast<Out>(Function::scalar(Wide(static_cast<const In*>(inputs[input])[index])...));
  }
}

template <class Function, class... In>
void checking_row(const void* const* inputs, void* output, std::size_t count) {
  VectorRow<typename Function::Undefined, bool, In...>::run(inputs, output, count);
  if (std::memchr(output, 1, count) != nullptr) reject("{}", Function::undefined_message);
}

template <class Function, Engine engine, class Out, class In, std::size_t... input>
constexpr RowKernels kernels_of(std::index_sequence<input...> /*inputs*/) {
  RowKernels kernels;
  if constexpr (engine == Engine::Scalar) {
    kernels.apply = scalar_row<Function, Out, In, input...>;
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

/// The `Maker` of elementwise kernels, for `kernel_for`.
struct FromFormula {
  template <Op op, DType dtype>
  static constexpr RowKernels make() {
    constexpr Capability row = capability(op, dtype);
    using Traits = Formula<op, float>;
    constexpr auto shared = [](DType exact) {
      return Traits::sign == Sign::Ignored ? unsigned_of(exact) : exact;
    };
    using In = ElementOf<shared(operand_dtype(row))>;
    using Out = ElementOf<shared(widened(row.output))>;
    RowKernels kernels =
        kernels_of<Formula<op, In>, row.engine, Out, In>(std::make_index_sequence<Traits::arity>());
    kernels.operands.fill(operand_dtype(row));
    kernels.result = widened(row.output);
    return kernels;
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
