#include "ops/dispatch/promotion.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/access/transfer.hpp"

namespace tenon {
namespace {

/// For the numbers that programs usually write, which need no kernel.
template <class To>
bool convert_literal(const Scalar& value, void* destination) {
  const auto convert = [&]<class From>(From number) {
    if (value.dtype() != dtype_of<From>) return false;
    std::memcpy(&number, value.data(), sizeof number);
    const auto converted = static_cast<To>(number);
    std::memcpy(destination, &converted, sizeof converted);
    return true;
  };
  return convert(double()) || convert(float()) || convert(int()) || convert(std::int64_t());
}

}  // namespace

void Scalar::convert_to(DType dtype, void* destination) const {
  detail::convert_number(*this, dtype, destination);
}

namespace detail {

void convert_number(const Scalar& value, DType dtype, void* destination) {
  if (dtype == DType::F64 && convert_literal<double>(value, destination)) return;
  if (dtype == DType::F32 && convert_literal<float>(value, destination)) return;
  if (dtype == value.dtype()) {
    std::memcpy(destination, value.data(), itemsize(dtype));
    return;
  }
  kernels::Transfer(value.dtype(), dtype)({.data = static_cast<const std::byte*>(value.data())},
                                          {.data = static_cast<std::byte*>(destination)}, 1, 1);
}

DType common_dtype(std::string_view caller, DType first, DType second) {
  const std::optional<DType> common = promote_types(first, second);
  if (!common)
    reject("{}: no dtype holds both {} and {}; convert one first", caller, first, second);
  return *common;
}

DType common_dtype(std::string_view caller, std::span<const Operand> operands) {
  std::optional<DType> of_tensors;
  std::optional<DType> of_numbers;
  for (const Operand& operand : operands) {
    if (const Tensor* tensor = operand.tensor()) {
      of_tensors = common_dtype(caller, of_tensors.value_or(tensor->dtype()), tensor->dtype());
    } else {
      const DType dtype =
          is_integer(operand.scalar().dtype()) ? DType::I64 : operand.scalar().dtype();
      of_numbers = common_dtype(caller, of_numbers.value_or(dtype), dtype);
    }
  }
  const DType numbers = of_numbers.value_or(DType::Bool);
  if (!of_tensors) return numbers;
  if (kind_rank(numbers) <= kind_rank(*of_tensors)) return *of_tensors;
  return is_float(*of_tensors) ? common_dtype(caller, *of_tensors, DType::C64) : numbers;
}

bool fits(const Scalar& value, DType dtype) {
  if (!is_integer(value.dtype()) || !is_integer(dtype)) return true;
  const bool is_negative = is_signed_integer(value.dtype()) && value.to<std::int64_t>() < 0;
  if (is_negative && is_unsigned_integer(dtype)) return false;
  const std::uint64_t magnitude =
      is_negative ? ~value.to<std::uint64_t>() : value.to<std::uint64_t>();
  const int bits = info(dtype).bits - (is_signed_integer(dtype) ? 1 : 0);
  return bits == 64 || magnitude >> bits == 0;
}

Tensor scalar_tensor(const Scalar& value, DType dtype) {
  Tensor tensor = Deferral::active != nullptr ? Deferral::active->new_number(dtype)
                                              : heap_tensor({dtype, {}, {}});
  convert_number(value, dtype, TensorAccess::storage(tensor)->base());
  return tensor;
}

void expect_to_fit(std::string_view caller, const Scalar& value, DType dtype) {
  if (!fits(value, dtype))
    reject("{}: the number {} does not fit {}", caller, scalar_tensor(value, value.dtype()), dtype);
}

Tensor to_tensor(std::string_view caller, const Operand& operand, DType dtype) {
  if (operand.tensor() != nullptr) return *operand.tensor();
  expect_to_fit(caller, operand.scalar(), dtype);
  return scalar_tensor(operand.scalar(), arithmetic_dtype(dtype));
}

Shape common_shape(std::string_view caller, std::span<const Tensor> tensors) {
  Shape shape = tensors[0].shape();
  for (const Tensor& tensor : tensors.subspan(1)) {
    const Shape before = shape;
    if (!broadcast_with(shape, tensor.shape())) {
      reject("{}: cannot broadcast {} with {}", caller, describe(tensors[0].dtype(), before),
             describe(tensor));
    }
  }
  return shape;
}

void check_broadcasts_to(std::string_view caller, std::string_view role, const Tensor& tensor,
                         const Shape& shape) {
  if (!broadcasts_to(tensor.shape(), shape))
    reject("{}: cannot broadcast {} {} to {}", caller, role, describe(tensor), shape);
}

IntList inherited_order(std::span<const Tensor> tensors, const Shape& shape) {
  for (const Tensor& tensor : tensors) {
    if (tensor.shape() != shape) continue;
    if (tensor.is_contiguous()) return {};
    const Layout layout = layout_of(tensor);
    if (!layout.is_broadcast()) return layout.memory_order();
  }
  return {};
}

}  // namespace detail
}  // namespace tenon
