// Colour and progress, which only a terminal gets.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

#include "tenon/capabilities/row.hpp"

namespace tenon::cli {

/// Green for native, yellow for a fallback copy and red for unsupported, if `stream` is a terminal
/// and NO_COLOR is not set.
std::string painted(std::string_view text, Support level, std::FILE* stream = stdout);

/// To stderr, as one line that begins with "error:".
void print_error(std::string_view message);

/// How many bytes of a text are colours.
std::size_t paint_bytes(std::string_view text);

/// A count on stderr, which appears once the work has taken a while.
class Progress {
 public:
  Progress(std::string_view noun, std::size_t total);
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// One more is done.
  void advance();
  /// Makes way for other output, until the next `advance`.
  void clear();

 private:
  std::string_view noun_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool is_wanted_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tenon::cli
