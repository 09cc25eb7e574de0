#include "terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace tenon::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool takes_escapes(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb";
}

}  // namespace

std::string painted(std::string_view text, Support level, std::FILE* stream) {
  if (!takes_escapes(stream) || !variable("NO_COLOR").empty()) return std::string(text);
  constexpr std::array colours{31, 33, 32};
  return fmt::format("\x1b[{}m{}\x1b[39m", colours[static_cast<std::size_t>(level)], text);
}

void print_error(std::string_view message) {
  // In one piece, since the ranks of a job share the stream.
  std::cerr << fmt::format("{} {}\n", painted("error:", Support::Unsupported, stderr), message);
}

std::size_t paint_bytes(std::string_view text) {
  return std::ranges::count(text, '\x1b') * std::string_view("\x1b[39m").size();
}

Progress::Progress(std::string_view noun, std::size_t total)
    : noun_(noun), total_(total), is_wanted_(takes_escapes(stderr)), due_(Clock::now() + 500ms) {}

void Progress::advance() {
  ++done_;
  if (!is_wanted_ || Clock::now() < due_) return;
  fmt::print(stderr, "\r{} of {} {}", done_, total_, noun_);
  is_shown_ = true;
  due_ = Clock::now() + 100ms;
}

void Progress::clear() {
  if (!is_shown_) return;
  std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
  due_ = {};
}

}  // namespace tenon::cli
