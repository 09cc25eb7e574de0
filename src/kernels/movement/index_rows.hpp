// Vector loops over contiguous indices and masks.
#pragma once

#include <span>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// Evenly spaced numbers.
struct Ramp {
  int64_t start = 0;
  int64_t step = 0;
};

/// In a mask, any byte but 0 is true.
struct IndexRows {
  /// Whether each index is at least `low` and below `end`.
  bool (*all_within)(std::span<const int64_t> indices, int64_t low, int64_t end);
  /// Adds `pitch` times each index to its offset. A negative index counts back from `size`.
  void (*add_offsets)(std::span<const int64_t> indices, int64_t size, int64_t pitch,
                      int64_t* offsets);
  int64_t (*count_true)(std::span<const std::uint8_t> mask);
  /// Writes the ramp's numbers at the true places, and gives their count. `kept` must have room for
  /// the whole mask.
  int64_t (*compress_ramp)(std::span<const std::uint8_t> mask, Ramp ramp, int64_t* kept);
};

IndexRows index_rows();

}  // namespace tenon::kernels
