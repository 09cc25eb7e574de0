// Each output of Winograd's method is within 2^-13 of the sum of its own terms' magnitudes.
#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "kernels/operands.hpp"
#include "kernels/packing.hpp"
#include "ops/linalg/weights.hpp"
#include "support/array.hpp"
#include "support/targets.hpp"
#include "tenon/kernel_log.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

Tensor over_pixels(const Shape& shape) {
  return arange(shape[2] * shape[3], DType::F32).reshape({shape[2], shape[3]});
}

Make with_spike(float value) {
  return [value](Generator& random, const Shape& shape) {
    Tensor image = random.normal(shape);
    copy(value, into(image(0, 3, 7, 9)));
    copy(value, into(image(0, Slice(), 13, 2)));
    return image;
  };
}

const Named images{
    {"normal", normal},
    {"a mask with a hole",
     [](Generator&, const Shape& shape) {
       Tensor mask = ones(shape);
       copy(0, into(mask(ellipsis, Slice{5, 12}, Slice{3, 14})));
       return mask;
     }},
    {"the same in every channel",
     [](Generator& random, const Shape& shape) {
       return exp(random.normal({shape[2], shape[3]})).broadcast_to(shape).clone();
     }},
    {"a steep slope",
     [](Generator& random, const Shape& shape) {
       return random.uniform(shape) * exp(over_pixels(shape) % static_cast<float>(shape[3]));
     }},
    {"sparse", sparse(0.01)},
    {"thin", sparse(0.1)},
    {"uneven pixels", scaled_along({0, 0, 1, 1})},
    {"uneven channels", scaled_along({0, 1, 0, 0})},
    {"tiny", [](Generator& random, const Shape& shape) { return random.normal(shape) * 1e-25F; }},
    {"a small spike", with_spike(3e3F)},
    {"a spike", with_spike(1e8F)},
    {"the lowest number", with_spike(std::numeric_limits<float>::lowest())},
    {"infinity", with_spike(std::numeric_limits<float>::infinity())},
    {"NaN", with_spike(std::numeric_limits<float>::quiet_NaN())},
};

const Named filters{
    {"normal", normal},
    {"ones", [](Generator&, const Shape& shape) { return ones(shape); }},
    {"a blur",
     [](Generator& random, const Shape& shape) {
       const Tensor line = Tensor::from<float>({0.1F, 0.3F, 0.1F});
       return outer(line, line) * random.uniform({shape[0], 1, 1, 1}) * ones(shape);
     }},
    {"positive", [](Generator& random, const Shape& shape) { return random.uniform(shape); }},
    {"a few zeros", sparse(0.97)},
    {"pruned", sparse(0.3)},
    {"a tap of zeros",
     [](Generator& random, const Shape& shape) {
       return random.normal(shape) * not_equal(over_pixels(shape), 4);
     }},
    {"a dead input",
     [](Generator& random, const Shape& shape) {
       return random.normal(shape) * not_equal(arange(shape[1]), 3).reshape({-1, 1, 1});
     }},
    {"uneven inputs", scaled_along({0, 1, 0, 0})},
    {"uneven outputs", scaled_along({1, 0, 0, 0})},
};

struct Layer {
  Shape filter;
  int64_t groups;
  /// What the choice of the squares' side is told.
  int64_t pixels;
};

int64_t faults_in(const Tensor& result, const Tensor& image, const Tensor& filter,
                  const ConvOptions& options) {
  return count_faults(result, conv(image.to(DType::F64), filter, options),
                      conv(abs(image).to(DType::F64), abs(filter), options));
}

void check_on_threads(const Tensor& image, const Tensor& filter, const auto& weights,
                      const ConvOptions& options) {
  set_threads(1);
  const Tensor result = detail::convolve(image, weights, options);
  CHECK(faults_in(result, image, filter, options) == 0);
  set_threads(3);
  CHECK(same_bits(detail::convolve(image, weights, options).contiguous(), result.contiguous()));
}

void check_bound(const Layer& layer) {
  Generator random(1);
  const ConvOptions options{.padding = {1}, .groups = layer.groups};
  for (const auto& [filter_name, make_filter] : filters) {
    const Tensor filter = make_filter(random, layer.filter);
    const auto weights = detail::choose_filter(filter, {layer.groups, true, layer.pixels}).value();
    if (filter_name == "normal") CHECK(!is_for_gemm(weights));
    for (const auto& [image_name, make_image] : images) {
      CAPTURE(layer.filter, filter_name, image_name);
      const Tensor image = make_image(random, {1, layer.filter[1] * layer.groups, 17, 19});
      check_on_threads(image, filter, weights, options);
    }
  }
}

TEST_CASE("Winograd's method spreads no value beyond its own windows") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    check_bound({{80, 16, 3, 3}, 1, 1000});
    check_bound({{96, 48, 3, 3}, 2, 1000});
  });
  check_bound({{16, 256, 3, 3}, 1, 1000});
  check_bound({{128, 144, 3, 3}, 1, 200});
}

/// The cases of squares serve, with their last two axes joined.
void check_line_bound(const Shape& shape, int64_t dilation) {
  Generator random(3);
  const ConvOptions options{.padding = {2 * dilation}, .dilation = {dilation}};
  for (const auto& [filter_name, make_filter] : filters) {
    const Tensor filter = make_filter(random, {shape[0], shape[1], 3, 3})
                              .reshape({shape[0], shape[1], 9})
                              .slice(2, {.stop = shape[2]})
                              .contiguous();
    const auto weights = detail::choose_filter(filter, {1, false, {}, 1, dilation}).value();
    if (filter_name == "normal") CHECK(!is_for_gemm(weights));
    for (const auto& [image_name, make_image] : images) {
      CAPTURE(shape, dilation, filter_name, image_name);
      const Tensor image = make_image(random, {1, shape[1], 17, 19}).reshape({1, shape[1], -1});
      check_on_threads(image, filter, weights, options);
    }
  }
}

TEST_CASE("Winograd's method along one axis keeps to the bound") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    check_line_bound({48, 32, 5}, 3);
  });
  check_line_bound({128, 128, 3}, 1);
  check_line_bound({64, 256, 9}, 2);
}

TEST_CASE("Winograd's method along one axis takes any taps, dilation, padding and epilogue") {
  Generator random(4);
  for (int64_t taps = 3; taps <= 16; ++taps) {
    const int64_t dilation = 1 + (taps % 5);
    CAPTURE(taps, dilation);
    const Tensor filter = random.normal({80, 32, taps}) * 0.1F;
    const Tensor image = random.normal({2, (131 * dilation) + taps, 32}).transpose(1, 2);
    const ConvOptions options{.bias = random.normal({80}),
                              .padding = {taps * (taps % 3) * dilation, taps % 4},
                              .dilation = {dilation}};
    const Tensor plain = conv(image, filter, options);
    const Tensor term = random.normal(plain.shape());
    const auto weights = detail::choose_filter(filter, {1, false, {}, 1, dilation}).value();
    const KernelLog log;
    const Tensor result =
        detail::convolve(image, weights, options, {{term}, kernels::ActivationKind::Tanh});
    CHECK(log.kernels().back().name.find("winograd_1d") != std::string::npos);
    CHECK(max(abs(result - tanh(plain + term))).item<double>() < 3e-5);
  }
}

TEST_CASE("equal terms, whose roundings add up, keep to the bound") {
  const Tensor filter = full({16, 512, 3, 3}, 1.32F);
  filter.slice(1, {.stop = 256}) *= 3;
  const Tensor image = full({1, 512, 14, 14}, 1.49F);
  image(ellipsis, Slice{.step = 5}, Slice{.step = 5}) *= 20;
  const auto weights = detail::choose_filter(filter, {1, true, 144}).value();
  CHECK(faults_in(detail::convolve(image, weights, {}), image, filter, {}) == 0);
}

TEST_CASE("an ordinary image does take Winograd's method") {
  Generator random(2);
  const Tensor filter = random.normal({64, 64, 3, 3});
  const Tensor image = relu(random.normal({1, 64, 30, 30}));
  const auto weights = detail::choose_filter(filter, {1, true, 1000}).value();
  const Tensor result = detail::convolve(image, weights, {});
  // With a pixel of NaN in every patch, the other outputs come from the plain product.
  const Tensor spoiled = image.clone();
  copy(std::nanf(""), into(spoiled(0, 0, Slice{.step = 4}, Slice{.step = 4})));
  const Tensor plain = detail::convolve(spoiled, weights, {});
  const Tensor is_clean = isfinite(plain);
  CHECK(count_nonzero(is_clean & (plain != result)).item<double>() >
        0.8 * count_nonzero(is_clean).item<double>());
}

}  // namespace
}  // namespace tenon::test
