#include "text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tenon::cli {

std::string printable(std::string_view text) {
  const std::string in_quotes = fmt::format("{:?}", text);
  return in_quotes.substr(1, in_quotes.size() - 2);
}

std::string type_text(const Tensor& tensor) {
  return fmt::format("{}{}", tensor.dtype(), tensor.shape());
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void print_table(const Table& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace tenon::cli
