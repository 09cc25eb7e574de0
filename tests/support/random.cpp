#include "support/random.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "tenon/ops/creation.hpp"

namespace tenon::test {

// The distributions of the standard library differ between its implementations.
int64_t Random::integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
}

Index Random::permutation(int64_t count) {
  Index order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t last = count - 1; last > 0; --last) std::swap(order[last], order[integer(0, last)]);
  return order;
}

Index Random::axes(int64_t rank) {
  Index chosen = permutation(rank);
  chosen.resize(integer(1, rank));
  return chosen;
}

Shape Random::shape(int64_t rank) {
  Shape shape = Index(rank, 1);
  double left = static_cast<double>(elements_);
  int64_t axes_left = rank;
  for (const int64_t axis : permutation(rank)) {
    const auto even =
        static_cast<int64_t>(std::ceil(std::pow(left, 1.0 / static_cast<double>(axes_left))));
    const int64_t least = --axes_left == 0 ? even : 1;
    shape[axis] = integer(least, even + (even / 2));
    left /= static_cast<double>(shape[axis]);
  }
  if (rank > 0) shape.back() = std::max<int64_t>(shape.back(), 2);
  return shape;
}

Shape Random::broadcastable_to(const Shape& shape) {
  Shape smaller = shape;
  for (int64_t& size : smaller) size = integer(0, 3) == 0 ? 1 : size;
  if (!smaller.empty() && integer(0, 3) == 0) smaller.erase(0);
  return smaller;
}

Real Random::real(DType dtype, const Domain& domain) {
  if (is_bool(dtype)) return coin() || !domain.has_zero ? 1 : 0;
  const bool is_extreme = domain.has_extremes && integer(0, 7) == 0;
  const Real share = std::ldexp(static_cast<Real>(engine_()), -64);
  const Real low = is_unsigned_integer(dtype) ? std::max<Real>(domain.low, 0) : domain.low;
  const Real value = low + ((domain.high - low) * share);
  if (is_integer(dtype)) {
    const Integer top = Integer{1} << (info(dtype).bits - 1);
    const std::array<Integer, 6> extremes{top, top - 1, -1, engine_(), engine_(), engine_()};
    const Real highest = static_cast<Real>(is_signed_integer(dtype) ? top - 1 : (2 * top) - 1);
    return is_extreme ? wrapped(extremes[integer(0, 5)], dtype)
                      : std::clamp<Real>(std::round(value), -highest - 1, highest) + 0.0L;
  }
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  constexpr std::array extremes{infinity, -infinity, 0.0L, -0.0L,
                                std::numeric_limits<Real>::quiet_NaN()};
  // f8e8m0 has nothing but positive numbers and NaN.
  const Real ordinary = dtype == DType::F8E8M0 ? std::abs(value) : value;
  return rounded(is_extreme && is_float(dtype) ? extremes[integer(0, 4)] : ordinary, dtype);
}

Array Random::array(DType dtype, const Shape& shape, const Domain& domain) {
  Array array{dtype, shape, std::vector<Number>(shape.numel())};
  const int64_t drawn = std::min(period_, shape.numel());
  for (Number& value : std::span(array.values).first(drawn)) {
    do {
      value = {real(dtype, domain), is_complex(dtype) ? real(dtype, domain) : 0};
    } while (!domain.has_zero && value == Number(0));
  }
  for (int64_t first = drawn; first < shape.numel(); first += drawn) {
    std::copy_n(array.values.begin(), std::min(drawn, shape.numel() - first),
                array.values.begin() + first);
  }
  return array;
}

Tensor Random::view_of(const Array& array) {
  if (is_packed(array.dtype) || array.values.size() < 2) return array.tensor();
  Strides strides = Index(array.shape.size(), 0);
  int64_t span = integer(1, 3) == 1 ? 2 : 1;
  int64_t first = integer(0, 3);
  for (const int64_t axis : permutation(std::ssize(array.shape))) {
    const bool is_reversed = integer(0, 3) == 0;
    strides[axis] = is_reversed ? -span : span;
    first += is_reversed ? (array.shape[axis] - 1) * span : 0;
    span *= array.shape[axis] + (integer(0, 2) == 0 ? 1 : 0);
  }
  const Tensor memory = zeros({span + 3}, array.dtype);
  void* data = static_cast<char*>(memory.mutable_raw_data()) + (first * itemsize(array.dtype));
  const Tensor view = Tensor::borrow(array.dtype, data, array.shape, strides, [memory](void*) {});
  array.write_to(view);
  return view.is_contiguous() ? view_of(array) : view;
}

}  // namespace tenon::test
