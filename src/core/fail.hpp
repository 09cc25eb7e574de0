// Throwing an Error with a formatted message.
#pragma once

#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tenon/error.hpp"
#include "tenon/format.hpp"

namespace tenon::detail {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(code, format.get(), fmt::make_format_args(arguments...));
}

/// Fails with `ErrorCode::InvalidArgument`.
template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  throw_error(ErrorCode::InvalidArgument, format.get(), fmt::make_format_args(arguments...));
}

/// Fails with `ErrorCode::InvalidFile`.
template <class... Arguments>
[[noreturn]] void malformed(fmt::format_string<const Arguments&...> format,
                            const Arguments&... arguments) {
  throw_error(ErrorCode::InvalidFile, format.get(), fmt::make_format_args(arguments...));
}

/// Calls `action`. If that throws an Error, puts `context()` and a colon before its message.
template <class Context, class Action>
decltype(auto) explained(const Context& context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", context(), error.what());
  }
}

/// Calls `action`, and makes an Error of a standard container's failure to allocate.
template <class Action>
decltype(auto) within_memory(const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::OutOfMemory, "out of memory");
  } catch (const std::length_error&) {
    fail(ErrorCode::OutOfMemory, "out of memory");
  }
}

/// Outside text in double quotes, with control characters and invalid UTF-8 escaped.
std::string quoted(std::string_view text);

/// The same escapes, without the quotes.
std::string escaped(std::string_view text);

}  // namespace tenon::detail
