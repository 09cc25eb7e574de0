// Looking at what a call throws.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tenon/error.hpp"

namespace tenon::test {

struct Failure {
  /// Not set if nothing was thrown.
  std::optional<ErrorCode> code;
  std::string message;

  bool says(std::string_view words) const { return message.find(words) != std::string::npos; }
};

inline Failure failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return {error.code(), error.what()};
  }
  return {std::nullopt, "no error"};
}

}  // namespace tenon::test

#define MESSAGE_OF(...) tenon::test::failure_of([&] { static_cast<void>(__VA_ARGS__); }).message
