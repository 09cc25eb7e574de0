// Reading the names that a user types.
#pragma once

#include <string_view>
#include <vector>

#include "tenon/capabilities/op.hpp"
#include "tenon/dtype.hpp"

namespace tenon::cli {

/// Suggests the known names that are nearest, or else lists them all.
[[noreturn]] void refuse_name(std::string_view kind, std::string_view name,
                              const std::vector<std::string_view>& known);

Op op_named(std::string_view name);
DType dtype_named(std::string_view name);

}  // namespace tenon::cli
