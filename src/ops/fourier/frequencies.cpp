// Where the terms of a spectrum lie.
#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/fft.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor roll_by_half(std::string_view name, std::int64_t direction, const Tensor& x,
                    const Axes& axes, const Output& out) {
  const IntList along = resolve_axes(name, axes, x.shape().size());
  IntList shifts;
  for (const std::int64_t axis : along) shifts.push_back(direction * (x.size(axis) / 2));
  return explained([&] { return name; }, [&] { return roll(x, shifts, along, out); });
}

/// The frequency of one cycle in the whole signal.
double fundamental(std::int64_t n, double spacing) {
  if (n < 1) reject("the length {} is not positive", n);
  if (spacing == 0 || !std::isfinite(spacing)) reject("the spacing {} is 0 or not finite", spacing);
  return 1 / (static_cast<double>(n) * spacing);
}

}  // namespace

Tensor fftshift(const Tensor& x, const Axes& axes, const Output& out) {
  return roll_by_half("fftshift", 1, x, axes, out);
}

Tensor ifftshift(const Tensor& x, const Axes& axes, const Output& out) {
  return roll_by_half("ifftshift", -1, x, axes, out);
}

Tensor fftfreq(std::int64_t n, double spacing, const Output& out) {
  const auto frequencies = [&] {
    const double step = fundamental(n, spacing);
    return mul(ifftshift(arange(-(n / 2), n - (n / 2))), step, out);
  };
  return explained([] { return "fftfreq"; }, frequencies);
}

Tensor rfftfreq(std::int64_t n, double spacing, const Output& out) {
  const auto frequencies = [&] {
    const double step = fundamental(n, spacing);
    return mul(arange((n / 2) + 1), step, out);
  };
  return explained([] { return "rfftfreq"; }, frequencies);
}

}  // namespace tenon
