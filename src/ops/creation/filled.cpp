// Tensors of one value, or of none yet.
#include "ops/creation/creation.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/movement/copy.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/like.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor filled(std::string_view caller, const CopyTarget& target, const Scalar& value,
              const Output& out = {}) {
  check_shape(caller, target.shape);
  expect_to_fit(caller, value, target.dtype);
  // A packed element cannot be broadcast, so its number is converted as it is written.
  const DType exact = is_packed(target.dtype) ? value.dtype() : target.dtype;
  return copy_as(caller, scalar_tensor(value, exact), target, out);
}

CopyTarget like(const Tensor& x, std::optional<DType> dtype) {
  return {dtype.value_or(x.dtype()), x.shape()};
}

}  // namespace

Tensor empty(const Shape& shape, DType dtype) {
  return new_result(dtype, shape);
}

Tensor zeros(const Shape& shape, DType dtype) {
  return filled("zeros", {dtype, shape}, 0);
}

Tensor ones(const Shape& shape, DType dtype) {
  return filled("ones", {dtype, shape}, 1);
}

Tensor full(const Shape& shape, const Scalar& value) {
  return full(shape, value, value.dtype());
}

Tensor full(const Shape& shape, const Scalar& value, DType dtype) {
  return filled("full", {dtype, shape}, value);
}

Tensor empty_like(const Tensor& x, std::optional<DType> dtype) {
  return empty(x.shape(), dtype.value_or(x.dtype()));
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype, const Output& out) {
  return filled("zeros_like", like(x, dtype), 0, out);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype, const Output& out) {
  return filled("ones_like", like(x, dtype), 1, out);
}

Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype,
                 const Output& out) {
  return filled("full_like", like(x, dtype), value, out);
}

}  // namespace tenon
