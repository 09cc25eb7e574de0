// The CPU's table at run time, for code that need not pay for evaluating it at compile time.
#pragma once

#include <string>
#include <string_view>

#include "tenon/capabilities/row.hpp"

namespace tenon::detail {

const Capability& table_row(Op op, DType dtype);
Capability table_row(Op op, DType first, DType second);
std::optional<Capability> unrounded_row(const Capability& row, DType output);

/// Why a row is unsupported, and the dtypes that would work: "c64 has no order; supported ...".
std::string refusal(Op op, DType dtype, Mode mode = Mode::Result);

/// The row, unless it is unsupported: then it throws, with `caller` to begin the message.
const Capability& supported_row(std::string_view caller, Op op, DType dtype,
                                Mode mode = Mode::Result);

}  // namespace tenon::detail
