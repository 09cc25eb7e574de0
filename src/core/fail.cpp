#include "core/fail.hpp"

#include "tenon/dtype_limits.hpp"

namespace tenon::detail {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

void refuse_dtype(std::string_view caller, DType dtype, std::string_view wanted) {
  reject("{}: {} is not {}", caller, dtype, wanted);
}

std::string quoted(std::string_view text) {
  return fmt::format("{:?}", text);
}

std::string escaped(std::string_view text) {
  const std::string in_quotes = quoted(text);
  return in_quotes.substr(1, in_quotes.size() - 2);
}

}  // namespace tenon::detail
