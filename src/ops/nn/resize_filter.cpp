#include "ops/nn/resize_filter.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace tenon::detail {
namespace {

/// In f64, the fraction of a position far along an axis would be too coarse for an f64 weight.
using Position = long double;

/// Each formula divides last, so that a position that is whole or halfway comes out exactly.
Position position_of(std::int64_t output, const ResizedAxis& axis, ResizeCoordinates coordinates) {
  const auto x = static_cast<Position>(output);
  const auto size = static_cast<Position>(axis.input);
  const auto [to, from] = axis.scale;
  const auto last = static_cast<Position>(axis.output - 1);
  const Position centre = (x + 0.5) * from / to;
  switch (coordinates) {
    case ResizeCoordinates::HalfPixel: return centre - 0.5;
    case ResizeCoordinates::HalfPixelSymmetric:
      return ((size - 1) / 2) + ((x - (last / 2)) * from / to);
    case ResizeCoordinates::PytorchHalfPixel: return axis.output > 1 ? centre - 0.5 : 0;
    case ResizeCoordinates::TfHalfPixel: return centre;
    case ResizeCoordinates::AlignCorners: return last > 0 ? x * (size - 1) / last : 0;
    case ResizeCoordinates::Asymmetric: return x * from / to;
    case ResizeCoordinates::Crop: break;
  }
  if (last == 0) return (axis.start + axis.end) * (size - 1) / 2;
  // The last position must not round to just outside a region that ends on the edge.
  if (x == last) return axis.end * (size - 1);
  return (axis.start * (size - 1)) + (x * (axis.end - axis.start) * (size - 1) / last);
}

Position nearest(Position position, ResizeRounding rounding) {
  switch (rounding) {
    case ResizeRounding::HalfDown: return std::ceil(position - 0.5);
    case ResizeRounding::HalfUp: return std::floor(position + 0.5);
    case ResizeRounding::Floor: return std::floor(position);
    case ResizeRounding::Ceil: break;
  }
  return std::ceil(position);
}

/// The triangle, or Keys's cubic in factors that are exactly 0 at whole distances.
double filter(double distance, const ResizeOptions& options) {
  if (options.mode == ResizeMode::Linear) return std::max(1 - distance, 0.0);
  const double slope = options.cubic_coefficient;
  if (distance < 1) return (distance - 1) * (((slope + 2) * distance * distance) - distance - 1);
  return distance < 2 ? slope * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/// Fills in the taps of one output. `density` is the filter's units for each input.
void weigh_taps(kernels::Sampling& sampling, std::int64_t output, Position position, double density,
                const ResizeOptions& options) {
  const std::int64_t start =
      static_cast<std::int64_t>(std::floor(position)) + 1 - (sampling.taps / 2);
  sampling.starts[output] = start;
  const auto weights = std::span(sampling.weights).subspan(output * sampling.taps, sampling.taps);
  double total = 0;
  for (std::int64_t tap = 0; tap < sampling.taps; ++tap) {
    const std::int64_t source = start + tap;
    if (options.exclude_outside && (source < 0 || source >= sampling.input)) continue;
    weights[tap] = filter(std::abs(static_cast<double>(source - position)) * density, options);
    total += weights[tap];
  }
  if (total == 0) {
    // The whole filter lies past the edge, which then stands in for it.
    std::ranges::fill(weights, 0);
    weights[sampling.taps / 2] = 1;
  } else if (density < 1 || options.exclude_outside) {
    for (double& weight : weights) weight /= total;
  }
}

}  // namespace

double scaled_length(std::int64_t input, double scale) {
  const double exact = static_cast<double>(input) * scale;
  if (scale == std::floor(scale)) return exact;
  const double rounded = static_cast<float>(input) * static_cast<float>(scale);
  // A whole product is the length that was meant, so the positions follow it too.
  const bool is_whole = rounded == std::floor(rounded);
  return is_whole || std::floor(rounded) != std::floor(exact) ? rounded : exact;
}

kernels::Sampling sampling_of(const ResizedAxis& axis, const ResizeOptions& options) {
  const auto size = static_cast<double>(axis.input);
  const bool picks = options.mode == ResizeMode::Nearest;
  const double density = options.antialias ? std::min(axis.length / size, 1.0) : 1;
  const double radius = std::ceil((options.mode == ResizeMode::Cubic ? 2 : 1) / density);
  if (!picks && radius * static_cast<double>(axis.output) > 0x1p32) {
    fail(ErrorCode::LimitExceeded, "the filter from {} to {} elements is too large", axis.input,
         axis.output);
  }
  const std::int64_t taps = picks ? 1 : 2 * static_cast<std::int64_t>(radius);
  kernels::Sampling sampling{.input = axis.input,
                             .taps = taps,
                             .starts = std::vector<std::int64_t>(axis.output),
                             .weights = std::vector<double>(axis.output * taps, picks ? 1 : 0),
                             .inside = {}};
  for (std::int64_t output = 0; output < axis.output; ++output) {
    Position position = position_of(output, axis, options.coordinates);
    const bool is_outside =
        options.coordinates == ResizeCoordinates::Crop && !(position >= 0 && position <= size - 1);
    if (is_outside) {
      position = 0;
    } else {
      if (sampling.inside.count == 0) sampling.inside.first = output;
      sampling.inside.count = output + 1 - sampling.inside.first;
    }
    if (picks) {
      sampling.starts[output] = static_cast<std::int64_t>(nearest(position, options.rounding));
    } else {
      weigh_taps(sampling, output, position, density, options);
    }
  }
  return sampling;
}

}  // namespace tenon::detail
