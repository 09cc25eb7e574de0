#include "ops/creation/creation.hpp"

#include "core/fail.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/movement/copy.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/like.hpp"

namespace tenon {

using namespace detail;

DType detail::created_dtype(std::optional<DType> asked, DType usual, const Output& out) {
  const Tensor* given = out.tensor();
  const bool follows_output = given != nullptr && kind_rank(given->dtype()) == kind_rank(usual);
  return asked.value_or(follows_output ? given->dtype() : usual);
}

void detail::check_shape(std::string_view caller, const Shape& shape) {
  explained([&] { return caller; }, [&] { return shape.numel(); });
}

std::optional<Whole> detail::whole_value(const Scalar& number) {
  if (is_float(real_dtype(number.dtype()))) return std::nullopt;
  if (is_signed_integer(number.dtype())) return number.to<std::int64_t>();
  return number.to<std::uint64_t>();
}

void detail::check_fits(std::string_view caller, std::initializer_list<Whole> numbers,
                        DType dtype) {
  const Whole values = Whole{1} << info(dtype).bits;
  const Whole least = is_signed_integer(dtype) ? -values / 2 : 0;
  for (const Whole number : numbers) {
    if (number < least || number >= least + values) {
      reject("{}: the number {} does not fit {}", caller, number, dtype);
    }
  }
}

namespace {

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
