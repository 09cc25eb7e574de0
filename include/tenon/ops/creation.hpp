// New tensors.
#pragma once

#include <concepts>

#include "tenon/scalar.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// A tensor whose elements are not yet set.
[[nodiscard]] Tensor empty(const Shape& shape, DType dtype = DType::F32);
/// The same. It outranks `std::empty`, which would otherwise take `empty({2, 3})` and give a bool.
template <std::integral Size>
[[nodiscard]] Tensor empty(std::initializer_list<Size> shape) {
  return empty(std::vector<std::int64_t>(shape.begin(), shape.end()), DType::F32);
}
[[nodiscard]] Tensor zeros(const Shape& shape, DType dtype = DType::F32);
[[nodiscard]] Tensor ones(const Shape& shape, DType dtype = DType::F32);
/// Every element is `value`, in the dtype of its C++ type.
[[nodiscard]] Tensor full(const Shape& shape, const Scalar& value);
/// Every element is `value`, converted to `dtype`.
[[nodiscard]] Tensor full(const Shape& shape, const Scalar& value, DType dtype);

}  // namespace tenon
