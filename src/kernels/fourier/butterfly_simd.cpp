// Butterflies, and the sweeps between them.
#include <array>
#include <numbers>

#include "kernels/fourier/butterfly.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class T>
using Parts = hn::CappedTag<T, bundle_bytes / sizeof(T)>;
template <class T>
constexpr int64_t lanes = hn::MaxLanes(Parts<T>());
/// The real and imaginary parts in one row of a bundle.
template <class T>
constexpr int64_t row_parts = bundle_bytes / sizeof(T);

/// Multiplies by the imaginary unit of a heading.
template <class T>
class QuarterTurn {
 public:
  using V = hn::Vec<Parts<T>>;

  HWY_INLINE explicit QuarterTurn(Heading heading)
      : signs_(heading == Heading::Forward ? hn::OddEven(splat<V>(-0.0), splat<V>(0))
                                           : hn::OddEven(splat<V>(0), splat<V>(-0.0))) {}

  HWY_INLINE V operator()(V z) const { return hn::Xor(hn::Reverse2(Parts<T>(), z), signs_); }

  HWY_INLINE V rotate(V z, V cosine, V sine) const {
    return hn::MulAdd((*this)(z), sine, z * cosine);
  }
  HWY_INLINE V rotate(V z, const T* root) const {
    return rotate(z, splat<V>(root[0]), splat<V>(root[1]));
  }

 private:
  V signs_;
};

template <class T, class V>
HWY_INLINE std::array<V, 4> butterfly_of_four(V a, V b, V c, V d, const QuarterTurn<T>& turn) {
  const V turned = turn(b - d);
  return {(a + c) + (b + d), (a - c) + turned, (a + c) - (b + d), (a - c) - turned};
}

template <class T, class V>
HWY_INLINE void butterfly_of_eight(std::array<V, 8>& z, const QuarterTurn<T>& turn) {
  const std::array<V, 4> even = butterfly_of_four(z[0], z[2], z[4], z[6], turn);
  std::array<V, 4> odd = butterfly_of_four(z[1], z[3], z[5], z[7], turn);
  const V diagonal = splat<V>(std::numbers::sqrt2 / 2);
  odd[1] = (turn(odd[1]) + odd[1]) * diagonal;
  odd[2] = turn(odd[2]);
  odd[3] = (turn(odd[3]) - odd[3]) * diagonal;
  HWY_UNROLL(4)
  for (int64_t term = 0; term < 4; ++term) {
    z[term] = even[term] + odd[term];
    z[term + 4] = even[term] - odd[term];
  }
}

/// Terms at opposite angles share their cosines and sines, which halves the products.
template <class T, class V, std::size_t room>
HWY_INLINE void odd_butterfly(std::array<V, room>& z, int64_t radix, const T* roots,
                              const QuarterTurn<T>& turn) {
  std::array<V, (room / 2) + 1> sums;
  std::array<V, (room / 2) + 1> differences;
  const V first = z[0];
  HWY_UNROLL(3)
  for (int64_t pair = 1; pair <= radix / 2; ++pair) {
    sums[pair] = z[pair] + z[radix - pair];
    differences[pair] = turn(z[pair] - z[radix - pair]);
    z[0] = z[0] + sums[pair];
  }
  HWY_UNROLL(3)
  for (int64_t term = 1; term <= radix / 2; ++term) {
    V even = first;
    V odd = splat<V>(0);
    int64_t angle = 0;
    HWY_UNROLL(3)
    for (int64_t pair = 1; pair <= radix / 2; ++pair) {
      angle += angle + term < radix ? term : term - radix;
      even = hn::MulAdd(sums[pair], splat<V>(roots[2 * angle]), even);
      odd = hn::MulAdd(differences[pair], splat<V>(roots[(2 * angle) + 1]), odd);
    }
    z[term] = even + odd;
    z[radix - term] = even - odd;
  }
}

template <class T, class V, std::size_t room>
HWY_INLINE void butterfly(std::array<V, room>& z, int64_t radix, const T* roots,
                          const QuarterTurn<T>& turn) {
  if constexpr (room == 2) {
    z = {z[0] + z[1], z[0] - z[1]};
  } else if constexpr (room == 4) {
    z = butterfly_of_four(z[0], z[1], z[2], z[3], turn);
  } else if constexpr (room == 8) {
    butterfly_of_eight(z, turn);
  } else {
    odd_butterfly(z, radix, roots, turn);
  }
}

/// `room` is the radix, except that the greatest serves every odd one.
template <class T, int64_t room>
void pass_of(const ButterflyPass& pass, const T* source, T* destination, Heading heading) {
  const int64_t radix = room == greatest_radix ? pass.radix : room;
  const int64_t groups = pass.groups;
  const int64_t run = pass.run * row_parts<T>;
  const T* roots = reinterpret_cast<const T*>(pass.table);
  const QuarterTurn<T> turn(heading);
  std::array<hn::Vec<Parts<T>>, room> z{};
  for (int64_t group = 0; group < groups; ++group, source += run, destination += radix * run) {
    const T* twiddles = roots + (2 * group * (radix - 1));
    for (int64_t part = 0; part < run; part += lanes<T>) {
      HWY_UNROLL(8)
      for (int64_t term = 0; term < radix; ++term) {
        z[term] = hn::LoadU(Parts<T>(), source + (term * groups * run) + part);
      }
      butterfly(z, radix, roots, turn);
      store(z[0], destination + part);
      HWY_UNROLL(8)
      for (int64_t term = 1; term < radix; ++term) {
        store(group == 0 ? z[term] : turn.rotate(z[term], twiddles + (2 * term)),
              destination + (term * run) + part);
      }
    }
  }
}

template <class T>
void run_pass(const ButterflyPass& pass, const std::byte* source, std::byte* destination,
              Heading heading) {
  constexpr std::array unrolled{pass_of<T, 2>, pass_of<T, 3>, pass_of<T, 4>, pass_of<T, 5>};
  auto* kernel = pass_of<T, greatest_radix>;
  if (pass.radix <= 5) kernel = unrolled[pass.radix - 2];
  if (pass.radix == 7) kernel = pass_of<T, 7>;
  if (pass.radix == 8) kernel = pass_of<T, 8>;
  kernel(pass, reinterpret_cast<const T*>(source), reinterpret_cast<T*>(destination), heading);
}

template <class T>
void scale(std::byte* data, int64_t count, double factor) {
  T* parts = reinterpret_cast<T*>(data);
  const auto factors = splat<hn::Vec<Parts<T>>>(factor);
  for (int64_t part = 0; part < 2 * count; part += lanes<T>) {
    store(hn::LoadU(Parts<T>(), parts + part) * factors, parts + part);
  }
}

template <class T>
void conjugate(std::byte* data, int64_t count) {
  T* parts = reinterpret_cast<T*>(data);
  for (int64_t part = 0; part < 2 * count; part += lanes<T>) {
    const auto terms = hn::LoadU(Parts<T>(), parts + part);
    store(hn::OddEven(hn::Neg(terms), terms), parts + part);
  }
}

template <class T, bool is_bundle>
struct Sweeps {
  using V = hn::Vec<Parts<T>>;
  static constexpr int64_t term_parts = is_bundle ? row_parts<T> : 2;

  static HWY_INLINE V load(const std::byte* data, int64_t part) {
    return hn::LoadU(Parts<T>(), reinterpret_cast<const T*>(data) + part);
  }

  static HWY_INLINE V times_table(V z, const Sweep& sweep, int64_t part,
                                  const QuarterTurn<T>& turn) {
    if constexpr (is_bundle) {
      return turn.rotate(z, reinterpret_cast<const T*>(sweep.table) + (part / term_parts * 2));
    } else {
      const V roots = load(sweep.table, part);
      return turn.rotate(z, hn::DupEven(roots), hn::DupOdd(roots));
    }
  }

  /// The terms that lie as far from the last as those at `part` do from the first.
  static HWY_INLINE V mirrored(const Sweep& sweep, int64_t part) {
    if constexpr (is_bundle) {
      const int64_t term = sweep.terms - 1 - (part / term_parts);
      return load(sweep.source, (term * term_parts) + (part % term_parts));
    } else {
      const V ascending = load(sweep.source, (2 * sweep.terms) - part - lanes<T>);
      return hn::Reverse2(Parts<T>(), hn::Reverse(Parts<T>(), ascending));
    }
  }

  static void multiply(const Sweep& given) {
    const Sweep sweep = given;
    const QuarterTurn<T> turn(sweep.heading);
    for (int64_t part = 0; part < sweep.terms * term_parts; part += lanes<T>) {
      store(times_table(load(sweep.source, part), sweep, part, turn),
            reinterpret_cast<T*>(sweep.destination) + part);
    }
  }

  static void untangle(const Sweep& given, double factor) {
    const Sweep sweep = given;
    const QuarterTurn<T> turn(sweep.heading);
    const V plain = splat<V>(factor);
    const V conjugating = hn::OddEven(hn::Neg(plain), plain);
    for (int64_t part = 0; part < sweep.terms * term_parts; part += lanes<T>) {
      const V term = load(sweep.source, part) * plain;
      const V partner = mirrored(sweep, part) * conjugating;
      store(term + partner + times_table(turn(term - partner), sweep, part, turn),
            reinterpret_cast<T*>(sweep.destination) + part);
    }
  }
};

struct Factory {
  template <Op op, DType dtype>
  static constexpr FourierKernels make() {
    using T = ElementOf<widened(real_dtype(whole_row(op, dtype).output))>;
    return {.dtype = dtype_of<std::complex<T>>,
            .pass = run_pass<T>,
            .scale = scale<T>,
            .conjugate = conjugate<T>,
            .lone = {Sweeps<T, false>::multiply, Sweeps<T, false>::untangle},
            .bundled = {Sweeps<T, true>::multiply, Sweeps<T, true>::untangle}};
  }
};

FourierKernels fourier_kernels(Op op, DType dtype) {
  return kernel_for<FourierKernels, Factory, family::fourier>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(fourier_kernels, (Op op, DType dtype), (op, dtype))
