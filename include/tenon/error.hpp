// The one exception that tenon throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tenon {

enum class ErrorCode : std::uint8_t {
  /// A shape, axis, index, dtype or value that the call cannot take.
  InvalidArgument,
  /// A valid request that tenon cannot carry out.
  Unsupported,
  /// The request needs a fallback copy, and those are forbidden.
  CopyForbidden,
  /// A model or tensor file that breaks the rules of its format.
  InvalidFile,
  /// A file cannot be opened, read or written.
  Io,
  OutOfMemory,
  /// Input past one of the limits in docs/limits.md.
  LimitExceeded,
  /// A `Stop` ended the work: it was cancelled, or its deadline passed.
  Cancelled,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tenon
