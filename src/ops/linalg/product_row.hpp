// The row of the table in which the operands of a product meet.
#pragma once

#include <span>
#include <string_view>

#include "tenon/capabilities/row.hpp"

namespace tenon::detail {

/// For one dtype or more. `caller` begins the message if they have no row.
const Capability& product_row(std::string_view caller, Op op, std::span<const DType> dtypes);

}  // namespace tenon::detail
