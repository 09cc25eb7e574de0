// The dtype and shape in which the operands of a call meet.
#pragma once

#include <span>
#include <string_view>

#include "tenon/operand.hpp"

namespace tenon::detail {

/// `promote_types`, or an error that begins with `caller`.
DType common_dtype(std::string_view caller, DType first, DType second);

/// Numbers take the dtype of the tensors where their kind fits.
DType common_dtype(std::string_view caller, std::span<const Operand> operands);

/// False for an integer outside the range of an integer dtype.
bool fits(const Scalar& value, DType dtype);
void expect_to_fit(std::string_view caller, const Scalar& value, DType dtype);

/// Writes one element, converted as `Tensor::to` would.
void convert_number(const Scalar& value, DType dtype, void* destination);

/// A tensor of no axes that holds the converted value.
Tensor scalar_tensor(const Scalar& value, DType dtype);

/// The operand's tensor, or its number in `dtype`, which it must fit.
Tensor to_tensor(std::string_view caller, const Operand& operand, DType dtype);

/// The shape that all of them broadcast to.
Shape common_shape(std::string_view caller, std::span<const Tensor> tensors);

/// Throws unless `tensor` broadcasts to `shape`. `role` names it in the message.
void check_broadcasts_to(std::string_view caller, std::string_view role, const Tensor& tensor,
                         const Shape& shape);

/// The memory order of the first tensor that fills `shape`, or none.
IntList inherited_order(std::span<const Tensor> tensors, const Shape& shape);

}  // namespace tenon::detail
