// What the functions that make a tensor out of numbers have in common.
#pragma once

#include <optional>
#include <string_view>

#include "tenon/operand.hpp"

namespace tenon::detail {

/// Holds both an i64 and a u64, and their difference.
__extension__ using Whole = __int128;

/// The dtype that was asked for; or else that of an output of the usual dtype's kind; or else the
/// usual one.
DType created_dtype(std::optional<DType> asked, DType usual, const Output& out);

/// Throws for a negative size, or too many elements.
void check_shape(std::string_view caller, const Shape& shape);

/// Nothing for a float or a complex number.
std::optional<Whole> whole_value(const Scalar& number);

/// Throws unless the integer dtype holds the numbers.
void check_fits(std::string_view caller, std::initializer_list<Whole> numbers, DType dtype);

}  // namespace tenon::detail
