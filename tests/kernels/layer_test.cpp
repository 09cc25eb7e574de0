// The f32 kernels that work on images and rows where they lie, against the general ones in f64.
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "ops/nn/window.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Function = std::function<Tensor(const Tensor&, const Output&)>;

/// A tensor of that shape, with its channels last or not.
Tensor image_like(const Shape& shape, bool has_channels_last) {
  if (!has_channels_last) return zeros(shape, DType::F32);
  Shape stored = shape;
  stored.erase(1);
  stored.push_back(shape[1]);
  return moveaxis(zeros(stored, DType::F32), -1, 1);
}

Tensor stored_as(const Tensor& values, bool has_channels_last) {
  return copy(values, into(image_like(values.shape(), has_channels_last)));
}

struct Tolerance {
  double relative;
  double absolute;
};

/// In both layouts, and with the same bits on more threads.
void check_against(const Tensor& exact, const Function& function, const Tensor& values,
                   Tolerance tolerance) {
  for (const bool has_channels_last : {false, true}) {
    CAPTURE(values.shape(), exact.shape(), has_channels_last);
    const Tensor x = stored_as(values, has_channels_last);
    set_threads(1);
    const Tensor result = function(x, into(image_like(exact.shape(), has_channels_last)));
    set_threads(3);
    CHECK(same_bits(function(x, into(image_like(exact.shape(), has_channels_last))), result));
    CHECK(allclose(result.to(DType::F64), exact,
                   {.rtol = tolerance.relative, .atol = tolerance.absolute, .equal_nan = true}));
  }
}

void check(const Function& function, const Tensor& values, Tolerance tolerance) {
  check_against(function(values.to(DType::F64), {}), function, values, tolerance);
}

void for_each_round(int rounds, const std::function<void(Random&)>& action) {
  for_each_target([&](const std::string& target) {
    Random random(1);
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(target, round);
      action(random);
    }
  });
}

Tensor draw_image(Random& random, int64_t axes, bool has_extremes) {
  Shape shape{random.integer(1, 2), random.coin() ? random.integer(1, 9) : random.integer(60, 90)};
  if (axes == 2) shape.push_back(random.integer(7, 12));
  shape.push_back(random.coin() ? random.integer(7, 20) : random.integer(60, 80));
  return random.array(DType::F32, shape, {.has_extremes = has_extremes}).tensor();
}

TEST_CASE("pooling in registers is right for any window") {
  for_each_round(16, [](Random& random) {
    const int64_t axes = random.integer(1, 2);
    IntList kernel;
    PoolOptions options{.ceil_mode = random.coin(), .count_include_pad = random.coin()};
    options.stride = options.dilation = options.padding = {};
    for (int64_t axis = 0; axis < axes; ++axis) {
      kernel.push_back(random.integer(1, 4));
      options.stride.push_back(random.integer(1, 5));
      options.dilation.push_back(random.integer(1, 2));
    }
    for (int64_t side = 0; side < 2 * axes; ++side) options.padding.push_back(random.integer(0, 2));
    check([&](const Tensor& x, const Output& out) { return max_pool(x, kernel, options, out); },
          draw_image(random, axes, true), {0, 0});
    check([&](const Tensor& x, const Output& out) { return average_pool(x, kernel, options, out); },
          draw_image(random, axes, false), {0, 2e-6});
  });
}

TEST_CASE("nearest and linear resizing are right at any scale, and beside infinities") {
  for_each_round(24, [](Random& random) {
    constexpr std::array scales{0.4, 1.0, 1.3, 2.0, 3.0};
    constexpr std::array coordinates{ResizeCoordinates::HalfPixel, ResizeCoordinates::Asymmetric,
                                     ResizeCoordinates::AlignCorners};
    const int64_t axes = random.integer(1, 2);
    const bool picks = random.coin();
    ResizeOptions options{.mode = picks ? ResizeMode::Nearest : ResizeMode::Linear,
                          .coordinates = coordinates[random.integer(0, 2)]};
    for (int64_t axis = 0; axis < axes; ++axis)
      options.scales.push_back(scales[random.integer(0, 4)]);
    const Tensor image = draw_image(random, axes, picks);
    check([&](const Tensor& x, const Output& out) { return resize(x, options, out); },
          where(greater(image, 3.9), INFINITY, image), {0, picks ? 0 : 2e-6});
  });
}

TEST_CASE("rows of any length are normalised, along either direction of memory") {
  for_each_round(10, [](Random& random) {
    constexpr std::array longest{4, 40, 300, 9000};
    const int64_t length = random.integer(1, longest[random.integer(0, 3)]);
    const Shape shape{2, length, 1 + (6000 / length)};
    const Tensor values = random.array(DType::F32, shape).tensor();
    NormOptions options;
    if (random.coin()) options.weight = random.array(DType::F32, {length, 1}).tensor();
    if (random.coin()) options.bias = random.array(DType::F32, {length, 1}).tensor();
    check([](const Tensor& x, const Output& out) { return softmax(x, 1, out); }, values, {2e-6, 0});
    check([](const Tensor& x, const Output& out) { return log_softmax(x, 1, out); }, values,
          {1e-6, 1e-6});
    check([&](const Tensor& x, const Output& out) { return layer_norm(x, 1, options, out); },
          add(values, 1000), {1e-6, 4e-6});
    check([&](const Tensor& x, const Output& out) { return rms_norm(x, 1, options, out); }, values,
          {1e-6, 2e-6});
  });
}

TEST_CASE("softmax keeps its relative accuracy down to subnormal results, and passes NaN") {
  const Function function = [](const Tensor& x, const Output& out) { return softmax(x, 1, out); };
  for_each_round(1, [&](Random& random) {
    const Tensor values = random.array(DType::F32, {1, 37, 200}, {.low = -110, .high = 0}).tensor();
    copy(0, into(values.select(1, 5)));
    check(function, values, {1e-6, 3e-45});
    check(function, where(less(values, -80), -INFINITY, values), {1e-6, 0});
    check(function, where(less(values, -109), NAN, values), {1e-6, 3e-45});
    check(function, where(less(values, -109), INFINITY, values), {1e-6, 3e-45});
  });
}

TEST_CASE("groups are normalised with a weight and a bias for each channel") {
  for_each_round(8, [](Random& random) {
    const int64_t groups = random.integer(1, 20);
    const int64_t channels = groups * random.integer(1, 4);
    const Shape shape{2, channels, random.integer(1, 20), random.integer(2, 30)};
    NormOptions options;
    if (random.coin()) options.weight = random.array(DType::F32, {channels}).tensor();
    if (random.coin()) options.bias = random.array(DType::F32, {channels}).tensor();
    check([&](const Tensor& x, const Output& out) { return group_norm(x, groups, options, out); },
          add(random.array(DType::F32, shape).tensor(), 100), {1e-6, 4e-6});
  });
}

}  // namespace
}  // namespace tenon::test
