// New, row-major tensors with the shape of another, and by default its dtype.
#pragma once

#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// Its elements are not yet set.
[[nodiscard]] Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});
/// Every element is 0.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype, const Output& out);
[[nodiscard]] inline Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {}) {
  return zeros_like(x, dtype, {});
}
/// Every element is 1.
Tensor ones_like(const Tensor& x, std::optional<DType> dtype, const Output& out);
[[nodiscard]] inline Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {}) {
  return ones_like(x, dtype, {});
}
/// Every element is `value`, converted to the dtype.
Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype,
                 const Output& out);
[[nodiscard]] inline Tensor full_like(const Tensor& x, const Scalar& value,
                                      std::optional<DType> dtype = {}) {
  return full_like(x, value, dtype, {});
}

}  // namespace tenon
