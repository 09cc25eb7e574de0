#include "kernels/movement/combine.hpp"

#include <cmath>

#include "kernels/instantiate.hpp"

namespace tenon::kernels {
namespace {

template <class T>
T product(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::uint64_t{a} * b);  // a narrow pair would overflow as ints
  } else {
    return a * b;
  }
}

/// The plain formula, as in `mul`.
template <class T>
std::complex<T> product(std::complex<T> a, std::complex<T> b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

template <Op op, class T>
T combined(T held, T update) {
  if constexpr (op == Op::ScatterSum) {
    return static_cast<T>(held + update);
  } else if constexpr (op == Op::ScatterProd) {
    return product(held, update);
  } else {
    const T extreme = (op == Op::ScatterMax ? held > update : held < update) ? held : update;
    return std::is_floating_point_v<T> && std::isnan(held) ? held : extreme;
  }
}

/// On bytes, since any but 0 is true.
template <Op op>
std::uint8_t combined_bools(std::uint8_t held, std::uint8_t update) {
  constexpr bool is_or = op == Op::ScatterSum || op == Op::ScatterMax;
  return (is_or ? std::max(held, update) : std::min(held, update)) != 0 ? 1 : 0;
}

template <class T, T (*combine)(T, T)>
void combine_slices(ScatteredRows scattered, Block block, int64_t columns) {
  const auto element = [&](int64_t row, int64_t column) {
    return reinterpret_cast<T*>(scattered.base + scattered.offsets[row] +
                                (column * scattered.column_pitch));
  };
  const int64_t rows = std::ssize(scattered.offsets);
  if (columns > 1 && scattered.column_pitch == sizeof(T)) {
    for (int64_t row = 0; row < rows; ++row) {
      T* __restrict held = element(row, 0);
      const T* __restrict updates = block.row_as<T>(row);
      for (int64_t at = 0; at < columns; ++at) held[at] = combine(held[at], updates[at]);
    }
    return;
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) {
      T* held = element(row, column);
      *held = combine(*held, block.row_as<T>(row)[column]);
    }
  }
}

struct CombineMaker {
  template <Op op, DType dtype>
  static constexpr SliceKernel make() {
    if constexpr (dtype == DType::Bool) {
      return combine_slices<std::uint8_t, combined_bools<op>>;
    } else {
      constexpr bool ignores_sign = op == Op::ScatterSum || op == Op::ScatterProd;
      using T = ElementOf<widened(ignores_sign ? unsigned_of(dtype) : dtype)>;
      return combine_slices<T, combined<op, T>>;
    }
  }
};

constexpr Family combining{.first = Op::ScatterSum, .last = Op::ScatterMin};
static_assert(combining.size() == 4);

}  // namespace

SliceKernel combining_kernel(Op op, DType dtype) {
  return kernel_for<SliceKernel, CombineMaker, combining>(op, dtype);
}

}  // namespace tenon::kernels
