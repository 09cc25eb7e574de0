#include "reference/window.hpp"

#include <cmath>

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"
#include "reference/product.hpp"

namespace tenon::reference {
namespace {

using kernels::WindowAxis;

int64_t product_of(const kernels::Window& window, int64_t WindowAxis::* size) {
  int64_t product = 1;
  for (const WindowAxis& axis : window) product = detail::checked_multiply(product, axis.*size);
  return product;
}

/// Where along an axis an output reads at a tap. Nothing if it reads nothing.
using Reach = std::optional<int64_t> (*)(const WindowAxis& axis, int64_t output, int64_t tap);

std::optional<int64_t> within(int64_t position, int64_t first, int64_t end) {
  return position >= first && position < end ? std::optional(position) : std::nullopt;
}

std::optional<int64_t> in_image(const WindowAxis& axis, int64_t output, int64_t tap) {
  return within(axis.position(output, tap), 0, axis.input);
}

std::optional<int64_t> in_padded_image(const WindowAxis& axis, int64_t output, int64_t tap) {
  return within(axis.position(output, tap), -axis.pad_before, axis.input + axis.pad_after);
}

/// A transposed convolution reads the input that a plain one would have written from this output.
std::optional<int64_t> transposed(const WindowAxis& axis, int64_t output, int64_t tap) {
  const int64_t distance = output - axis.position(0, tap);
  return distance % axis.stride == 0 ? within(distance / axis.stride, 0, axis.input) : std::nullopt;
}

/// The same over all spatial axes, each counted through in row-major order.
std::optional<int64_t> pixel_read(const kernels::Window& window, Reach reach, int64_t pixel,
                                  int64_t tap) {
  int64_t position = 0;
  int64_t stride = 1;
  for (const WindowAxis& axis : std::views::reverse(window)) {
    const std::optional<int64_t> along = reach(axis, pixel % axis.output, tap % axis.kernel);
    if (!along) return std::nullopt;
    position += *along * stride;
    stride *= axis.input;
    pixel /= axis.output;
    tap /= axis.kernel;
  }
  return position;
}

}  // namespace

void convolve(const Convolution& convolution, Sources operands, Sink out) {
  const auto& [op, window, groups] = convolution;
  const Source& x = operands[0];
  const Source& filter = operands[1];
  const bool is_transposed = op == Op::ConvTranspose;
  const int64_t inputs = x.shape[1] / groups;
  const int64_t outputs = is_transposed ? filter.shape[1] : filter.shape[0] / groups;
  const int64_t area = product_of(window, &WindowAxis::input);
  const int64_t pixels = product_of(window, &WindowAxis::output);
  const int64_t taps = product_of(window, &WindowAxis::kernel);
  // Each group of each image is a product of its weights and its windows.
  for (int64_t block = 0; block < x.shape[0] * groups; ++block) {
    const int64_t group = block % groups;
    const auto weight = [&](int64_t position) {
      const int64_t output = position / taps / inputs;
      const int64_t input = position / taps % inputs;
      const int64_t pair = is_transposed ? (input * outputs) + output : (output * inputs) + input;
      return filter[(((group * inputs * outputs) + pair) * taps) + (position % taps)];
    };
    const auto element = [&](int64_t position) {
      const int64_t term = position / pixels;
      const std::optional<int64_t> pixel =
          pixel_read(window, is_transposed ? transposed : in_image, position % pixels, term % taps);
      return pixel ? x[(((block * inputs) + (term / taps)) * area) + *pixel] : 0;
    };
    multiply({filter.dtype, {outputs, inputs * taps}, weight},
             {x.dtype, {inputs * taps, pixels}, element}, [&](int64_t position, Number sum) {
               if (operands.size() > 2) sum += operands[2][(group * outputs) + (position / pixels)];
               out((block * outputs * pixels) + position, sum);
             });
  }
}

void pool(const Pooling& pooling, const Source& x, Sink out) {
  const auto& [op, window, count_include_pad] = pooling;
  const int64_t area = product_of(window, &WindowAxis::input);
  const int64_t pixels = product_of(window, &WindowAxis::output);
  const int64_t taps = product_of(window, &WindowAxis::kernel);
  for (int64_t position = 0; position < x.shape[0] * x.shape[1] * pixels; ++position) {
    Real greatest = end_of_range(x.dtype, -1);
    Real sum = 0;
    Real count = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      // Reading an element meets a stop, but a tap in the padding reads none.
      detail::check_stop();
      const Reach counted = count_include_pad ? in_padded_image : in_image;
      count += pixel_read(window, counted, position % pixels, tap) ? 1 : 0;
      const std::optional<int64_t> pixel = pixel_read(window, in_image, position % pixels, tap);
      if (!pixel) continue;
      const Real value = x[(position / pixels * area) + *pixel].real();
      sum += value;
      if (value > greatest || std::isnan(value)) greatest = value;
    }
    out(position, op == Op::MaxPool ? greatest : sum / count);
  }
}

}  // namespace tenon::reference
