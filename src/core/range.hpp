// Runs of indices.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tenon::detail {

/// Consecutive indices.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
};

/// The piece that starts at `first` when `total` indices are cut into pieces of `length`.
inline Range piece(std::int64_t first, std::int64_t length, std::int64_t total) {
  return {.first = first, .count = std::min(length, total - first)};
}

/// A rectangle of a matrix.
struct Region {
  Range rows;
  Range columns;
};

}  // namespace tenon::detail
