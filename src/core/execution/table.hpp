// The CPU's table at run time, for code that need not pay for evaluating it at compile time.
#pragma once

#include <string>
#include <string_view>

#include "tenon/capabilities/row.hpp"

namespace tenon {
class Backend;
struct Selection;
}  // namespace tenon

namespace tenon::detail {

/// `build_selection`
Selection run_time_selection();

/// The same as `cpu_backend` and `reference_backend`. They are filled in memory: in a file each
/// would take 400 kB, and as long to relocate.
extern const Backend run_time_table;
const Backend& run_time_reference_table();

const Capability& table_row(Op op, DType dtype);
Capability table_row(Op op, DType first, DType second);
std::optional<Capability> unrounded_row(const Capability& row, DType output);

/// "add f64 to -Dtenon:dtypes", and so on for all of it that this build lacks.
std::string remedy_for(const Selection& needed);

/// Why a row is unsupported, and the dtypes that would work: "c64 has no order; supported ...".
std::string refusal(Op op, DType dtype, Mode mode = Mode::Result);

/// Throws that, with `caller` to begin the message.
[[noreturn]] void refuse_row(std::string_view caller, const Capability& row,
                             Mode mode = Mode::Result);

/// The row, unless it is unsupported: then it is refused.
const Capability& supported_row(std::string_view caller, Op op, DType dtype,
                                Mode mode = Mode::Result);

}  // namespace tenon::detail
