// What the functions that read and write by index, by mask or by position have in common.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ops/dispatch/dispatch.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/operand.hpp"

namespace tenon::detail {

/// `take`, by the rows of `op`. With no axis, the indices count through all of `x`.
Tensor take_as(std::string_view name, Op op, const Tensor& x, const Tensor& indices,
               std::optional<std::int64_t> axis, const Output& out);

/// The coordinates of the true elements, as a matrix whose axis `coordinate_axis` runs over the
/// axes of the mask.
Tensor true_coordinates(std::string_view name, const Tensor& mask, std::size_t coordinate_axis,
                        const Output& out = {});

/// `values` as a tensor for writing into `dtype`. Throws if they are of a higher kind, or a number
/// that does not fit.
Tensor values_for(std::string_view caller, const Operand& values, DType dtype);

/// Whether the output is the very view that the first input is, and that no other input is.
bool updates_first_input(std::span<const Tensor> inputs, const Output& out);

/// As `dispatch`, but a step is prepared and run for an empty result too, to check its inputs.
Tensor dispatch_even_if_empty(Request request, const Output& out, Prepare prepare,
                              const std::optional<Reference>& routine = {});

}  // namespace tenon::detail
