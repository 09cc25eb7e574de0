#include "core/fail.hpp"

namespace tenon::detail {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

std::string quoted(std::string_view text) {
  return fmt::format("{:?}", text);
}

std::string escaped(std::string_view text) {
  const std::string in_quotes = quoted(text);
  return in_quotes.substr(1, in_quotes.size() - 2);
}

}  // namespace tenon::detail
