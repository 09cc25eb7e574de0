// New tensors.
#pragma once

#include "tenon/scalar.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// A tensor whose elements are not yet set.
Tensor empty(const Shape& shape, DType dtype = DType::F32);
Tensor zeros(const Shape& shape, DType dtype = DType::F32);
Tensor ones(const Shape& shape, DType dtype = DType::F32);
/// Every element is `value`, in the dtype of its C++ type.
Tensor full(const Shape& shape, const Scalar& value);
/// Every element is `value`, converted to `dtype`.
Tensor full(const Shape& shape, const Scalar& value, DType dtype);

}  // namespace tenon
