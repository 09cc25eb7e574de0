// Elements as vector lanes, and the loop that maps a formula over a row. Compiled once per target.
#if defined(TENON_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_LANES_INL
#undef TENON_LANES_INL
#else
#define TENON_LANES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <complex>
#include <utility>

#include "kernels/simd/tail.hpp"

// Defines `tenon::kernels::name`, which calls the function of that name in the namespace of the
// best target. It goes after `HWY_AFTER_NAMESPACE()`, and is empty until the last target's pass.
#undef TENON_EXPORT
#if HWY_ONCE
#define TENON_EXPORT(name, parameters, arguments)                       \
  namespace tenon::kernels {                                            \
  HWY_EXPORT(name);                                                     \
  auto name parameters->decltype(HWY_STATIC_DISPATCH(name) arguments) { \
    return HWY_DYNAMIC_DISPATCH(name) arguments;                        \
  }                                                                     \
  }
#else
#define TENON_EXPORT(name, parameters, arguments)
#endif

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr bool is_complex_element = false;
template <class T>
inline constexpr bool is_complex_element<std::complex<T>> = true;

template <class T>
struct LaneType {
  using Type = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
};
template <class T>
struct LaneType<std::complex<T>> {
  using Type = T;
};

/// The lane that holds a `T`, or each part of a complex `T`.
template <class T>
using Lane = typename LaneType<T>::Type;

/// The tag of a vector with as many lanes as `V`, of type `T`.
template <class T, class V>
using Like = hn::Rebind<T, hn::DFromV<V>>;

template <class V>
struct Complex {
  V real;
  V imag;
};

template <class V, class Number>
HWY_INLINE V splat(Number value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

/// Loads as many elements as `D` has lanes. Any nonzero bool becomes 1.
template <class D, class T>
HWY_INLINE auto load(D /*count*/, const T* elements) {
  const hn::Rebind<Lane<T>, D> d;
  const auto* lanes = reinterpret_cast<const Lane<T>*>(elements);
  if constexpr (is_complex_element<T>) {
    Complex<hn::Vec<decltype(d)>> value;
    hn::LoadInterleaved2(d, lanes, value.real, value.imag);
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    return hn::Min(hn::LoadU(d, lanes), hn::Set(d, 1));
  } else {
    return hn::LoadU(d, lanes);
  }
}

template <class V, class T>
HWY_INLINE void store(V value, T* elements) {
  hn::StoreU(value, hn::DFromV<V>(), reinterpret_cast<Lane<T>*>(elements));
}

template <class V, class T>
HWY_INLINE void store(Complex<V> value, std::complex<T>* elements) {
  hn::StoreInterleaved2(value.real, value.imag, hn::DFromV<V>(), reinterpret_cast<T*>(elements));
}

#if HWY_MEM_OPS_MIGHT_FAULT
// Without masks, a part of a vector takes a tree of branches, which is too large to repeat.
#define TENON_PART static HWY_NOINLINE
#else
#define TENON_PART HWY_INLINE
#endif

template <class D>
TENON_PART hn::Vec<D> load_part(D d, const hn::TFromD<D>* elements, std::size_t count) {
  return hn::LoadN(d, elements, count);
}

template <class D>
TENON_PART void store_part(hn::Vec<D> value, D d, hn::TFromD<D>* elements, std::size_t count) {
  hn::StoreN(value, d, elements, count);
}

#undef TENON_PART

/// Reads at most `count` elements. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* elements, std::size_t count) {
  if (HWY_MEM_OPS_MIGHT_FAULT && HWY_LIKELY(count >= hn::Lanes(d))) return hn::LoadU(d, elements);
  return load_part(d, elements, count);
}

/// Writes at most `count` elements.
template <class D>
HWY_INLINE void store_first(hn::Vec<D> value, D d, hn::TFromD<D>* elements, std::size_t count) {
  if (HWY_MEM_OPS_MIGHT_FAULT && HWY_LIKELY(count >= hn::Lanes(d))) {
    hn::StoreU(value, d, elements);
  } else {
    store_part(value, d, elements, count);
  }
}

/// Changes the width of integer lanes: widening keeps the value, and narrowing wraps.
template <class To, class V>
HWY_INLINE auto resize_lanes(V value) {
  using From = hn::TFromV<V>;
  const Like<To, V> to;
  if constexpr (sizeof(To) == sizeof(From)) {
    return hn::BitCast(to, value);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    const auto bits = hn::BitCast(Like<hwy::MakeUnsigned<From>, V>(), value);
    return hn::BitCast(to, hn::TruncateTo(Like<hwy::MakeUnsigned<To>, V>(), bits));
  } else {
    using Wide =
        std::conditional_t<hwy::IsSigned<From>(), hwy::MakeSigned<To>, hwy::MakeUnsigned<To>>;
    return hn::BitCast(to, hn::PromoteTo(Like<Wide, V>(), value));
  }
}

/// A mask of `V` as bytes of 0 and 1.
template <class V>
HWY_INLINE auto to_bools(hn::Mask<hn::DFromV<V>> mask) {
  const hn::DFromV<V> d;
  const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), hn::VecFromMask(d, mask));
  return hn::And(resize_lanes<std::uint8_t>(bits), hn::Set(Like<std::uint8_t, V>(), 1));
}

/// The greater of two, or NaN if either is.
template <class V>
HWY_INLINE V maximum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b);
  } else {
    return hn::Max(a, b);
  }
}

/// The lesser of two, or NaN if either is.
template <class V>
HWY_INLINE V minimum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b);
  } else {
    return hn::Min(a, b);
  }
}

/// The size of a formula's `Widest`, which it has if its lanes grow wider than its operands.
template <class Function>
inline constexpr std::size_t inner_size = 1;
template <class Function>
  requires requires { typename Function::Widest; }
inline constexpr std::size_t inner_size<Function> = sizeof(typename Function::Widest);

/// The row kernel that applies `Function::apply` to vectors of each input.
template <class Function, class Out, class... In>
class VectorRow {
 public:
  static void run(const void* const* inputs, void* output, std::size_t count) {
    if (count % lanes == 0) {
      whole_vectors(inputs, output, count);
    } else {
      run_with_tail(inputs, output, count, whole_vectors,
                    {.lanes = lanes, .output_size = sizeof(Out), .input_sizes = {sizeof(In)...}});
    }
  }

 private:
  using Widest = hwy::UnsignedFromSize<std::max(
      {inner_size<Function>, sizeof(Lane<Out>), sizeof(Lane<In>)...})>;
  using D = hn::ScalableTag<Widest>;
  static constexpr std::size_t lanes = hn::MaxLanes(D());

  static HWY_NOINLINE void whole_vectors(const void* const* inputs, void* output,
                                         std::size_t count) {
    unpack(inputs, static_cast<Out*>(output), count, std::index_sequence_for<In...>());
  }

  template <std::size_t... input>
  static HWY_INLINE void unpack(const void* const* inputs, Out* output, std::size_t count,
                                std::index_sequence<input...> /*positions*/) {
    loop(output, count, static_cast<const In*>(inputs[input])...);
  }

  static HWY_INLINE void loop(Out* output, std::size_t count, const In*... inputs) {
    for (std::size_t index = 0; index < count; index += lanes) {
      store(Function::apply(load(D(), inputs + index)...), output + index);
    }
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
