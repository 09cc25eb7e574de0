// Resampling along any axes.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon {

enum class ResizeMode : std::uint8_t { Nearest, Linear, Cubic };

/// Where position `x` of the result lies along an input axis of `size`. `length` is `size * scale`,
/// which is the size of the result before it is rounded.
enum class ResizeCoordinates : std::uint8_t {
  /// `(x + 0.5) / scale - 0.5`
  HalfPixel,
  /// `HalfPixel`, shifted so that the centres meet when `length` is not whole.
  HalfPixelSymmetric,
  /// `HalfPixel`, but 0 for a result of size 1.
  PytorchHalfPixel,
  /// `(x + 0.5) / scale`
  TfHalfPixel,
  /// `x * (size - 1) / (count - 1)`, for a result of `count` elements.
  AlignCorners,
  /// `x / scale`
  Asymmetric,
  /// `AlignCorners` within `ResizeOptions::region`, or its centre for a result of size 1.
  Crop,
};

/// How `ResizeMode::Nearest` rounds a position.
enum class ResizeRounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil };

/// `NotLarger` and `NotSmaller` keep the aspect ratio: all axes take the least, or the greatest, of
/// the scales that the sizes ask for.
enum class ResizeFit : std::uint8_t { Stretch, NotLarger, NotSmaller };

struct ResizeOptions {
  /// Give either the size or the scale of each axis. A scaled size is rounded down.
  IntList sizes = {};
  std::vector<double> scales = {};
  /// By default, as many last axes as there are sizes or scales.
  Axes axes = {};
  ResizeMode mode = ResizeMode::Nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::HalfPixel;
  ResizeRounding rounding = ResizeRounding::HalfDown;
  ResizeFit fit = ResizeFit::Stretch;
  /// The slope of the cubic filter at 1: -0.75 as in PyTorch, or -0.5 as in Pillow.
  double cubic_coefficient = -0.75;
  /// Whether a linear or cubic filter widens along an axis that shrinks.
  bool antialias = false;
  /// Whether a filter leaves out what lies past the edge, in place of repeating the edge.
  bool exclude_outside = false;
  /// For `Crop`: the start along each axis, then the end along each, where 0 is the first element
  /// and 1 the last. Empty is the whole input.
  std::vector<double> region = {};
  /// For `Crop`: the value of positions outside the input.
  Scalar fill = 0;
};

/// Resamples `x`, and keeps its dtype. `Nearest` keeps every bit. The other modes compute integers
/// in f64, or 8-bit ones in f32, round to nearest even, and saturate.
Tensor resize(const Tensor& x, const ResizeOptions& options, const Output& out);
[[nodiscard]] inline Tensor resize(const Tensor& x, const ResizeOptions& options) {
  return resize(x, options, {});
}

}  // namespace tenon
