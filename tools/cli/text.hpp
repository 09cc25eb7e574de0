// What the commands print.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/capabilities/rule.hpp"
#include "tenon/error.hpp"
#include "tenon/format.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::cli {

using Json = nlohmann::ordered_json;
using Table = std::vector<std::vector<std::string>>;

/// Outside text, with control characters and invalid UTF-8 escaped.
std::string printable(std::string_view text);

/// "f32[2, 3]"
std::string type_text(const onnx::Value& value);

/// "bool, integers, f32": whole groups go by their names.
std::string dtype_list(DTypeSet set);

/// Invalid UTF-8 in a string becomes the replacement character.
std::string json_text(const Json& json);

/// Prints the rows in aligned columns.
void print_table(const Table& rows, std::string_view indent = "");

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorCode::InvalidArgument,
              fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace tenon::cli
