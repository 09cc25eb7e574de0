#include <cmath>

#include "kernels/access/flat.hpp"
#include "kernels/binning/binning.hpp"
#include "kernels/binning/breakpoints.hpp"

namespace tenon::kernels {
namespace {

struct Segment {
  double start = 0;
  double value;
  double slope = 0;

  /// An infinity must not meet a zero.
  double at(double x) const {
    const double result = value + (slope * (x - start));
    if (!std::isnan(result)) [[likely]]
      return result;
    if (std::isnan(x)) return x;
    return x == start || slope == 0 ? value : result;
  }
};

/// One for each count of points that a number can have passed: the last but one is the last point
/// alone. `part` is 0 for the real parts, and 1 for the imaginary.
std::vector<Segment> segments_of(const Polyline& line, int part) {
  const auto of = [&](std::complex<double> z) { return part == 0 ? z.real() : z.imag(); };
  std::vector<Segment> segments{{.value = of(line.left)}};
  segments.reserve(line.points.size() + 2);
  for (std::size_t point = 0; point + 1 < line.points.size(); ++point) {
    const double value = of(line.values[point]);
    const double next = of(line.values[point + 1]);
    const bool is_level = value == next || (std::isinf(value) && std::isfinite(next));
    const double run = line.points[point + 1] - line.points[point];
    segments.push_back({line.points[point], value, is_level ? 0 : (next - value) / run});
    // Every number is infinitely nearer to the other end.
    if (std::isinf(line.points[point])) segments.back() = {.value = next};
  }
  segments.insert(segments.end(), {{.value = of(line.values.back())}, {.value = of(line.right)}});
  return segments;
}

}  // namespace

StepPointer prepare_interpolation(const Layout& x, const Polyline& line, const Layout& output) {
  std::vector<double> points = line.points;
  if (points.back() < HUGE_VAL) points.push_back(std::nextafter(points.back(), HUGE_VAL));
  std::vector<std::vector<Segment>> parts{segments_of(line, 0)};
  if (is_complex(output.dtype)) parts.push_back(segments_of(line, 1));
  auto fill = [reader = FlatReader(x, DType::F64), breakpoints = Breakpoints(std::move(points)),
               parts = std::move(parts)](const Frame& frame, const Range& range, std::byte* out) {
    TileScope scope;
    const std::span positions = reader.read<double>(frame.inputs[0], range, scope);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Segment* segments = parts[part].data();
      double* __restrict values = reinterpret_cast<double*>(out) + part;
      for (std::size_t index = 0, step = parts.size(); index < positions.size(); ++index)
        values[index * step] =
            segments[breakpoints.count_up_to(positions[index])].at(positions[index]);
    }
  };
  return fill_step_of(std::move(fill), output, is_complex(output.dtype) ? DType::C128 : DType::F64,
                      Cost::of_scalar_steps(4));
}

}  // namespace tenon::kernels
