// Where the positions of a resized axis lie in the input, and how they weigh their neighbours.
#pragma once

#include <cstdint>

#include "kernels/resize/resize.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::detail {

/// A scale as a fraction, which is exact where the quotient is not.
struct ResizeScale {
  double to = 1;
  double from = 1;
};

struct ResizedAxis {
  std::size_t axis;
  std::int64_t input;
  ResizeScale scale = {};
  /// `input` times the scale, and that as a whole number.
  double length = 0;
  std::int64_t output = 0;
  /// The region to crop.
  double start = 0;
  double end = 1;
};

/// `input` times a positive scale. Its floor is that of the f32 product, since exporters round
/// `size / input` to f32 and expect the size back. A whole scale is exact at any size.
double scaled_length(std::int64_t input, double scale);

/// The input and the output are not empty. Each output inside has a tap whose weight is not 0.
kernels::Sampling sampling_of(const ResizedAxis& axis, const ResizeOptions& options);

}  // namespace tenon::detail
