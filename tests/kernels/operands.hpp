// Operands that try the guards of fast algorithms, and the bound that those must keep.
#pragma once

#include <functional>

#include "tenon/tenon.hpp"

namespace tenon::test {

using Make = std::function<Tensor(Generator&, const Shape&)>;
using Named = std::vector<std::pair<std::string, Make>>;

inline Tensor normal(Generator& random, const Shape& shape) {
  return random.normal(shape);
}

inline Make scaled_along(const Shape& axes) {
  return [axes](Generator& random, const Shape& shape) {
    Shape sizes = shape;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      sizes[axis] = axes[axis] != 0 ? sizes[axis] : 1;
    return random.normal(shape) * exp(random.normal(sizes) * 4);
  };
}

inline Make sparse(double density) {
  return [density](Generator& random, const Shape& shape) {
    return random.normal(shape) * random.bernoulli(density, shape);
  };
}

/// How many outputs are further from `exact` than 2^-13 of their terms' magnitudes. Those whose own
/// terms are out of range are not held to it.
inline std::int64_t count_faults(const Tensor& result, const Tensor& exact, const Tensor& terms) {
  const Tensor is_right = less_equal(abs(result - exact), terms * 0x1p-13);
  return count_nonzero(less(terms, 1e38) & !is_right).item<std::int64_t>();
}

}  // namespace tenon::test
