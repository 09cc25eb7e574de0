// The scalar reference for resizing. The differential tests cover the other conventions.
#include "tenon/ops/resize.hpp"

#include <algorithm>
#include <cmath>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

Real filter(Real x, const ResizeOptions& options) {
  const Real a = options.cubic_coefficient;
  if (options.mode == ResizeMode::Linear) return std::max<Real>(1 - x, 0);
  if (x <= 1) return ((a + 2) * x * x * x) - ((a + 3) * x * x) + 1;
  return x < 2 ? a * ((x * x * x) - (5 * x * x) + (8 * x) - 4) : 0;
}

Array resized(const Array& x, int64_t axis, Real scale, const ResizeOptions& options) {
  const int64_t size = x.shape[axis];
  Shape shape = x.shape;
  shape[axis] = static_cast<int64_t>(static_cast<Real>(size) * scale);
  const Real shift = options.coordinates == ResizeCoordinates::HalfPixel ? 0.5 : 0;
  const Real density = options.antialias ? std::min<Real>(scale, 1) : 1;
  return Array::generate(x.dtype, shape, [&](Index at) {
    const Real position = ((static_cast<Real>(at[axis]) + shift) / scale) - shift;
    const auto nearest = static_cast<int64_t>(std::ceil(position - 0.5L));
    const auto read = [&](int64_t source) {
      at[axis] = std::clamp<int64_t>(source, 0, size - 1);
      return x.at(at).real();
    };
    if (options.mode == ResizeMode::Nearest) return read(nearest);
    Real sum = 0;
    Real total = 0;
    for (int64_t source = nearest - 5; source <= nearest + 5; ++source) {
      const Real weight = filter(std::abs(static_cast<Real>(source) - position) * density, options);
      if (weight == 0 || (options.exclude_outside && (source < 0 || source >= size))) continue;
      sum += weight * read(source);
      total += weight;
    }
    return sum / total;
  });
}

Expected reference(Array x, const ResizeOptions& options) {
  for (std::size_t index = 0; index < options.scales.size(); ++index) {
    x = resized(x, options.axes.list()[index], options.scales[index], options);
  }
  if (options.mode == ResizeMode::Nearest) return {x};
  if (is_integer(x.dtype)) {
    const Real count = std::ldexp(1.0L, info(x.dtype).bits);
    const Real least = is_signed_integer(x.dtype) ? -count / 2 : 0;
    for (Number& value : x.values) {
      value = std::clamp(std::nearbyint(value.real()), least, least + count - 1);
    }
  }
  return {x, {16, 4}};
}

/// Integers get weights that are exact in binary, so that their ties round as the reference's do.
Trial resize_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const bool is_exact = !is_float(dtype);
  Index axes = random.permutation(std::ssize(shape));
  axes.resize(random.integer(1, std::min<int64_t>(std::ssize(shape), is_exact ? 2 : 3)));
  ResizeOptions options{
      .axes = axes,
      .mode = static_cast<ResizeMode>(random.integer(0, 2)),
      .coordinates = random.coin() ? ResizeCoordinates::HalfPixel : ResizeCoordinates::Asymmetric,
      .cubic_coefficient = random.coin() ? -0.75 : -0.5,
      .antialias = !is_exact && random.coin(),
      .exclude_outside = !is_exact && random.coin()};
  for (const int64_t axis : axes) {
    const bool shrinks = shape[axis] >= 4 && (random.coin() || random.elements() > 1000);
    const double growing = is_exact || random.coin() ? 2 : 1.25;
    options.scales.push_back(shrinks ? 0.5 : growing);
  }
  return {{random.array(dtype, shape, {.has_extremes = options.mode == ResizeMode::Nearest})},
          [=](const Tensors& x, const Output& out) { return resize(x[0], options, out); },
          [=](const Arrays& x) { return reference(x[0], options); }};
}

const ProbeList resize_probes({{Op::Resize, "resize", resize_trial}});

}  // namespace
}  // namespace tenon::test
