// The innermost resized axis, cut into pieces that fit a tile and laid out for the row kernels.
#pragma once

#include <vector>

#include "kernels/resize/blend.hpp"
#include "kernels/resize/sampling.hpp"

namespace tenon::kernels {

struct Segment {
  Range outputs;
  /// All that they read. It is empty if they take the fill value.
  Range inputs;
  /// The tables of a `Blend`. Indices count from the first of `inputs`.
  std::vector<std::byte> indices = {};
  std::vector<std::byte> weights = {};
  int64_t taps = 0;
  int64_t count = 0;

  Blend blend() const {
    return {indices.data(), weights.data(), count + blend_overrun, taps, count};
  }
};

struct SegmentFormat {
  /// Of the row kernels.
  DType dtype;
  /// The most outputs, and the most inputs, of a segment. It is at least the number of taps.
  int64_t limit;
  /// The neighbouring elements at each position, which get an entry each in the tables.
  int64_t channels;
};

std::vector<Segment> segments_of(const Sampling& sampling, const SegmentFormat& format);

}  // namespace tenon::kernels
