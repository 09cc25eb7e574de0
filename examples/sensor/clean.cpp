// Cleans the log of a sensor: drops spikes, fills gaps, smooths it, and finds its period.
#include <cmath>
#include <numbers>
#include <tenon/tenon.hpp>

using tenon::Tensor;

namespace {

/// A daily cycle with noise, spikes, and readings that are missing.
Tensor readings_at(const Tensor& hours) {
  tenon::Generator generator(1);
  const tenon::Shape& shape = hours.shape();
  Tensor readings = 15 + (5 * sin(hours * (2 * std::numbers::pi / 24)));
  readings += generator.normal(shape, {.stddev = 0.5});
  masked_fill(readings, generator.bernoulli(0.01, shape), 500, into(readings));
  return where(generator.bernoulli(0.05, shape), std::nan(""), readings);
}

/// What lies many median deviations out, or is missing, is interpolated from its neighbours.
Tensor repaired(const Tensor& hours, const Tensor& readings) {
  const Tensor deviations = abs(readings - nanmedian(readings));
  const Tensor is_good = deviations < 5 * nanmedian(deviations);
  fmt::print("Repaired {} of {} readings\n", count_nonzero(!is_good), readings.numel());
  return interp(hours, hours[is_good], readings[is_good]);
}

}  // namespace

int main() try {
  constexpr double spacing = 0.25;
  const Tensor hours = tenon::arange(0.0, 24.0 * 30, spacing);
  const Tensor window = tenon::hanning(9);
  const Tensor smooth =
      convolve(repaired(hours, readings_at(hours)), window / sum(window), tenon::Overlap::Valid);
  fmt::print("Quartiles: {:.1f}\n", quantile(smooth, Tensor::from({0.25, 0.5, 0.75})));

  const Tensor spectrum = abs(rfft(smooth - mean(smooth)));
  const Tensor frequencies = tenon::rfftfreq(smooth.numel(), spacing);
  fmt::print("Period: {:.0f} hours\n", 1 / frequencies[argmax(spectrum)]);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
