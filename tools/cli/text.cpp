#include "text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "terminal.hpp"

namespace tenon::cli {

std::string printable(std::string_view text) {
  const std::string in_quotes = fmt::format("{:?}", text);
  return in_quotes.substr(1, in_quotes.size() - 2);
}

std::string type_text(const onnx::Value& value) {
  return to_string(info_of(value));
}

std::string dtype_list(DTypeSet set) {
  constexpr auto groups = std::to_array<std::pair<std::string_view, DTypeSet>>(
      {{"integers", dtypes::integers},
       {"floats", dtypes::floats},
       {"complex", dtypes::complexes},
       {"8-bit floats",
        {DType::F8E4M3FN, DType::F8E4M3FNUZ, DType::F8E5M2, DType::F8E5M2FNUZ, DType::F8E8M0}},
       {"6-bit floats", dtypes::six_bit_floats},
       {"packed integers", {DType::I4, DType::U4, DType::I2, DType::U2}}});
  std::vector<std::string_view> names;
  for (const DTypeInfo& type : dtype_infos) {
    if (!set.contains(type.dtype)) continue;
    const auto* group = std::ranges::find_if(groups, [&](const auto& candidate) {
      return candidate.second.contains(type.dtype) && (set | candidate.second) == set;
    });
    const std::string_view name = group == groups.end() ? type.name : group->first;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void print_table(const Table& rows, std::string_view indent) {
  // A longer cell sticks out, so that one long name does not pad every row.
  constexpr std::size_t widest = 120;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t width = row[column].size() - paint_bytes(row[column]);
      if (width <= widest) widths[column] = std::max(widths[column], width);
    }
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:<{}}  ", row[column], widths[column] + paint_bytes(row[column]));
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace tenon::cli
