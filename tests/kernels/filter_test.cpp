// The ways of convolving that only packed filters have, against the plain one in f64.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "kernels/packing.hpp"
#include "ops/linalg/weights.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/limits.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/like.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

struct Layer {
  Shape image;
  Shape filter;
  ConvOptions options;
  /// What the choice of an algorithm is told.
  std::optional<int64_t> pixels = {};
};

/// As a share of the largest sum.
double error_of(const Layer& layer, std::optional<bool> has_own_kernel, Random& random) {
  const Tensor image = random.view_of(random.array(DType::F32, layer.image));
  const Tensor filter = random.array(DType::F32, layer.filter).tensor();
  ConvOptions options = layer.options;
  if (random.coin()) options.bias = random.array(DType::F32, {layer.filter[0]}).tensor();
  Tensor exact = conv(image.to(DType::F64), filter, options);
  const auto largest = max(abs(exact)).item<double>();
  detail::Epilogue epilogue;
  for (int64_t terms = random.integer(0, 2); terms > 0; --terms) {
    const Shape shape = random.coin() ? exact.shape() : random.broadcastable_to(exact.shape());
    epilogue.terms.push_back(random.view_of(random.array(DType::F32, shape)));
    exact = add(exact, epilogue.terms.back());
  }
  if (random.coin()) {
    epilogue.activation = kernels::ClampBounds{.low = -3, .high = 50, .negative_slope = 0.5};
    exact = clamp(leaky_relu(exact, {0.5}), -3, 50);
  } else if (random.coin()) {
    epilogue.activation = kernels::ActivationKind::Silu;
    exact = silu(exact);
  }
  const bool is_dense = options.stride == IntList{1} && options.dilation == IntList{1};
  const detail::Weights weights =
      detail::choose_filter(filter, {options.groups, is_dense, layer.pixels}).value();
  if (has_own_kernel) CHECK(is_for_gemm(weights) != *has_own_kernel);
  set_threads(1);
  const Tensor result = detail::convolve(image, weights, options, epilogue);
  set_threads(3);
  CHECK(same_bits(detail::convolve(image, weights, options, epilogue), result));
  return max(abs(sub(result, exact))).item<double>() / largest;
}

void check_layers(const std::function<Layer(Random&)>& make, std::optional<bool> has_own_kernel,
                  double bound) {
  Random random(1);
  for_each_target([&](const std::string& target) {
    for (int round = 0; round < 12; ++round) {
      const Layer layer = make(random);
      CAPTURE(target, layer.image, layer.filter, layer.options.padding, layer.pixels.value_or(0));
      CHECK(error_of(layer, has_own_kernel, random) < bound);
    }
  });
}

TEST_CASE("Winograd's convolution stays within 2e-5 of the largest sum") {
  const auto make = [](Random& random) -> Layer {
    const int64_t inputs = 16 * random.integer(1, 3);
    const IntList padding{random.integer(0, 2), random.integer(0, 1), random.integer(0, 1),
                          random.integer(0, 3)};
    return {{random.integer(1, 2), inputs, random.integer(3, 19), random.integer(3, 19)},
            {16 * random.integer(1, 6), inputs, 3, 3},
            {.padding = padding},
            random.coin() ? 200 : 1000};
  };
  check_layers(make, true, 2e-5);
}

TEST_CASE("Winograd's convolution takes groups, and smaller tiles for a large filter") {
  const auto make = [](Random& random) -> Layer {
    const int64_t groups = random.integer(1, 5);
    const int64_t members = groups == 1 ? 144 : 16 * random.integer(1, 5);
    return {{1, groups * members, random.integer(3, 7), random.integer(3, 9)},
            {groups * members, members, 3, 3},
            {.padding = {1}, .groups = groups},
            200};
  };
  check_layers(make, true, 2e-5);
}

TEST_CASE("depthwise convolutions are right for any channels and window") {
  const auto make = [](Random& random) {
    const int64_t channels = random.integer(2, 70);
    Layer layer{{random.integer(1, 2), channels},
                {channels, 1},
                {.stride = {random.integer(1, 2)},
                 .padding = {random.integer(0, 2)},
                 .dilation = {random.integer(1, 2)},
                 .groups = channels}};
    for (int64_t axes = random.integer(1, 2); axes > 0; --axes) {
      layer.image.push_back(random.integer(9, 20));
      layer.filter.push_back(random.integer(1, 5));
    }
    return layer;
  };
  check_layers(make, true, 1e-6);
}

TEST_CASE("depthwise convolutions with the usual kernels are right at every border") {
  const auto make = [](Random& random) -> Layer {
    const int64_t channels = random.integer(2, 40);
    const IntList padding{random.integer(1, 4), random.integer(3, 9), random.integer(1, 4),
                          random.integer(3, 9)};
    return {{random.integer(1, 2), channels, random.integer(1, 5), random.integer(1, 130)},
            {channels, 1, random.integer(1, 3), (2 * random.integer(1, 3)) + 1},
            {.stride = {random.integer(1, 2)}, .padding = padding, .groups = channels}};
  };
  check_layers(make, true, 1e-6);
}

TEST_CASE("small groups share a vector") {
  const auto make = [](Random& random) -> Layer {
    const int64_t members = 1 << random.integer(1, 3);
    const int64_t groups = random.integer(2, 13);
    return {{1, groups * members, 6, random.integer(3, 9)},
            {groups * members, members, 3, 3},
            {.stride = {random.integer(1, 2)}, .padding = {1}, .groups = groups}};
  };
  check_layers(make, std::nullopt, 1e-6);
}

TEST_CASE("a depthwise convolution may give several outputs for each input") {
  const auto make = [](Random& random) -> Layer {
    const int64_t channels = random.integer(2, 20);
    return {{random.integer(1, 2), channels, 6, random.integer(3, 19)},
            {channels * random.integer(2, 5), 1, 3, 3},
            {.stride = {random.integer(1, 2)}, .padding = {1}, .groups = channels}};
  };
  check_layers(make, true, 1e-6);
}

TEST_CASE("the lines of an image with few channels are gathered once") {
  const auto make = [](Random& random) -> Layer {
    const int64_t channels = random.integer(1, 4);
    return {{random.integer(1, 2), channels, random.integer(7, 12), random.integer(9, 70)},
            {random.integer(1, 70), channels, random.integer(1, 7), random.integer(3, 9)},
            {.stride = {random.integer(1, 3)}, .padding = {random.integer(0, 10)}}};
  };
  check_layers(make, false, 2e-6);
}

TEST_CASE("a packed transposed filter gives what the plain one does") {
  Random random(2);
  for (int round = 0; round < 240; ++round) {
    const bool is_depthwise = round % 4 == 0;
    const int64_t groups = is_depthwise ? random.integer(2, 40) : random.integer(1, 2);
    const int64_t inputs = is_depthwise ? groups : groups * random.integer(1, 20);
    const int64_t outputs = is_depthwise ? 1 : random.integer(1, random.coin() ? 20 : 90);
    const Tensor image =
        random.view_of(random.array(DType::F32, {2, inputs, random.integer(3, 5), 7}));
    const Shape shape{inputs, outputs, random.integer(1, 6), random.integer(2, 4)};
    // Folding leaves a filter broadcast.
    const Shape stored = round % 3 == 0 ? Shape{inputs, outputs, 1, 1} : shape;
    const Tensor filter = random.array(DType::F32, stored).tensor().broadcast_to(shape);
    const ConvTransposeOptions options{
        .bias = random.array(DType::F32, {groups * filter.size(1)}).tensor(),
        .stride = {random.integer(1, 4), random.integer(1, 4)},
        .padding = {random.integer(0, 1)},
        .dilation = {random.integer(1, 2)},
        .groups = groups};
    const Tensor plain = conv_transpose(image, filter, options);
    const Tensor residual = random.array(DType::F32, plain.shape()).tensor();
    const Tensor packed =
        detail::convolve_transposed(image, detail::pack_transposed_filter(filter, options).value(),
                                    options, {{residual}, kernels::ClampBounds{.low = 0}});
    CAPTURE(image.shape(), filter.shape(), options.stride, options.dilation);
    CHECK(max(abs(sub(packed, relu(add(plain, residual))))).item<double>() <=
          1e-6 * max(abs(plain)).item<double>());
  }
}

TEST_CASE("a large image that is not NHWC is convolved band by band, in a bounded workspace") {
  const auto [filter, options] = GENERATE(table<Shape, ConvOptions>({
      {{16, 16, 3, 3}, {.padding = {1, 0, 2, 1}}},
      {{16, 1, 5, 3}, {.stride = {2, 1}, .padding = {70, 1}, .dilation = {3, 1}, .groups = 16}},
      {{48, 1, 3, 3}, {.stride = {1, 2}, .padding = {1}, .groups = 16}},
      {{32, 2, 2, 2}, {.groups = 8}},
  }));
  Generator random(3);
  for (const Shape& shape : {Shape{1, 16, 701, 90}, Shape{37, 16, 41, 43}, Shape{1, 16, 3, 20001},
                             Shape{2, 16, 9, 9001}}) {
    const Tensor image = random.normal(shape);
    const Tensor weights = random.normal(filter);
    const Tensor plain = conv(image, weights, options);
    const Tensor residual = random.normal(plain.shape());
    const Tensor result = empty_like(plain);
    const detail::Weights packed =
        detail::choose_filter(weights, {options.groups, options.groups == 1, 1000}).value();
    REQUIRE(!is_for_gemm(packed));
    CAPTURE(filter, shape);
    {
      const LimitGuard guard({.bytes = 2 << 20});
      detail::convolve(image, packed, options, {{residual}}, into(result));
    }
    CHECK(max(abs(sub(result, add(plain, residual)))).item<double>() <
          2e-5 * max(abs(plain)).item<double>());
  }
}

TEST_CASE("so is one of a single long line") {
  Generator random(3);
  const Tensor image = random.normal({1, 16, 1, 70001});
  const Tensor weights = random.normal({16, 1, 1, 5});
  const ConvOptions options{.padding = {0, 2}, .groups = 16};
  const Tensor plain = conv(image, weights, options);
  const Tensor result = empty_like(plain);
  const detail::Weights packed = detail::choose_filter(weights, {16, true, {}}).value();
  {
    const LimitGuard guard({.bytes = 2 << 20});
    detail::convolve(image, packed, options, {}, into(result));
  }
  CHECK(max(abs(sub(result, plain))).item<double>() < 1e-5);
}

TEST_CASE("so is one that the window spans, and one that a transposed filter spreads") {
  Generator random(3);
  const Tensor image = random.normal({1, 16, 5, 20001});
  const Tensor weights = random.normal({16, 1, 5, 3});
  const ConvOptions forward{.groups = 16};
  const ConvTransposeOptions backward{.stride = {1, 2}, .padding = {2, 1}, .groups = 16};
  const Tensor plain = conv(image, weights, forward);
  const Tensor spread = conv_transpose(image, weights, backward);
  const std::array results{empty_like(plain), empty_like(spread)};
  const detail::Weights packed = detail::choose_filter(weights, {16, true, {}}).value();
  const detail::Weights transposed = detail::pack_transposed_filter(weights, backward).value();
  {
    const LimitGuard guard({.bytes = 3 << 20});
    detail::convolve(image, packed, forward, {}, into(results[0]));
    detail::convolve_transposed(image, transposed, backward, {}, into(results[1]));
  }
  CHECK(max(abs(sub(results[0], plain))).item<double>() < 1e-5);
  CHECK(max(abs(sub(results[1], spread))).item<double>() < 1e-5);
}

TEST_CASE("the epilogue of a depthwise convolution takes very many channels") {
  Generator random(3);
  const Tensor image =
      random.normal({1, 1, 58, 20480}, {.dtype = DType::F16}).permute({0, 3, 1, 2});
  const Tensor weights = random.normal({20480, 1, 1, 3}, {.dtype = DType::F16});
  const ConvOptions options{.groups = 20480};
  const detail::Weights packed = detail::choose_filter(weights, {20480, true, {}}).value();
  const Tensor result = empty({1, 1, 56, 20480}, DType::F16).permute({0, 3, 1, 2});
  detail::convolve(image, packed, options, {{}, kernels::ActivationKind::Silu}, into(result));
  CHECK(max(abs(sub(result, silu(conv(image.to(DType::F32), weights, options))))).item<double>() <
        0.03);
}

TEST_CASE("a transposed convolution works in bands too") {
  const auto [filter, options] = GENERATE(table<Shape, ConvTransposeOptions>({
      {{16, 3, 4, 4}, {.stride = {2}, .padding = {1}}},
      {{16, 24, 2, 2}, {.stride = {2}}},
      {{16, 3, 6, 2}, {.stride = {3, 2}}},
      {{16, 16, 2, 3}, {.stride = {3, 1}, .padding = {5, 1}, .dilation = {2, 1}}},
      {{16, 1, 5, 2}, {.stride = {2, 1}, .padding = {2, 0}, .groups = 16}},
  }));
  Generator random(4);
  const Tensor image = random.normal({2, 16, 401, 60});
  const Tensor weights = random.normal(filter);
  const Tensor plain = conv_transpose(image, weights, options);
  const Tensor result = empty_like(plain);
  const detail::Weights packed = detail::pack_transposed_filter(weights, options).value();
  CAPTURE(filter);
  {
    const LimitGuard guard({.bytes = 2 << 20});
    detail::convolve_transposed(image, packed, options, {}, into(result));
  }
  CHECK(max(abs(sub(result, plain))).item<double>() < 1e-6 * max(abs(plain)).item<double>());
}

TEST_CASE("a deformable convolution that displaces nothing is a plain one, in every band") {
  Generator random(5);
  const Tensor image = random.normal({2, 8, 90, 70});
  const Tensor weights = random.normal({6, 4, 3, 3});
  const ConvOptions options{
      .bias = random.normal({6}), .stride = {2, 1}, .padding = {2, 1}, .groups = 2};
  const Tensor plain = conv(image, weights, options);
  const Tensor offsets = zeros({2, 18, plain.size(2), plain.size(3)});
  const Tensor result =
      detail::convolve_deformed(image, detail::Weights::of(weights), options, {offsets, {}, 1});
  CHECK(max(abs(sub(result, plain))).item<double>() < 1e-6 * max(abs(plain)).item<double>());
}

TEST_CASE("the microkernel adds and clamps as it stores") {
  const auto make = [](Random& random) -> Layer {
    const int64_t groups = random.integer(1, 2);
    const int64_t outputs = random.coin() ? 64 : random.integer(2, 70);
    return {{1, groups * 40, 5, random.integer(3, 9)},
            {groups * outputs, 40, 3, 3},
            {.padding = {1}, .groups = groups}};
  };
  check_layers(make, false, 2e-6);
}

TEST_CASE("a narrow panel is right after whole ones, in groups, and over several blocks of depth") {
  const auto make = [](Random& random) -> Layer {
    const int64_t groups = random.integer(1, 3);
    const int64_t inputs = random.integer(17, 90);
    const int64_t outputs = (64 * random.integer(0, 2)) + random.integer(1, 40);
    return {{1, groups * inputs, random.integer(11, 30), random.integer(11, 30)},
            {groups * outputs, inputs, 3, 3},
            {.stride = {2}, .padding = {1}, .groups = groups}};
  };
  check_layers(make, false, 2e-6);
}

TEST_CASE("in a narrow panel, an infinity reaches only its own sums, and zeros give zero") {
  const float infinity = std::numeric_limits<float>::infinity();
  for_each_target([&](const std::string& target) {
    Generator random(6);
    for (int64_t outputs = 1; outputs <= 70; ++outputs) {
      for (const int64_t inputs : {3, 5, 16, 17, 18, 19}) {
        CAPTURE(target, outputs, inputs);
        const auto sprinkled = [&](const Shape& shape, int64_t rarity) {
          return where(equal(random.integers(0, rarity, shape), 0), infinity,
                       random.integers(1, 5, shape).to(DType::F32));
        };
        const Tensor filter = sprinkled({outputs, inputs, 3}, 12 * inputs);
        const Tensor image =
            where(less(arange(53).reshape({53, 1}), 6), 0, sprinkled({1, 53, inputs}, 12 * inputs))
                .transpose(1, 2);
        const Tensor exact = conv(image.to(DType::F64), filter).to(DType::F32);
        const Tensor result =
            detail::convolve(image, detail::pack_filter(filter, {1, true, {}}).value(), {}, {});
        CHECK(all(where(isnan(exact), isnan(result), equal(result, exact))).item<bool>());
      }
    }
  });
}

TEST_CASE("a filter with very few outputs sums along its depth") {
  for_each_target([](const std::string& target) {
    Generator random(7);
    for (const Shape& shape :
         {Shape{1, 16, 1}, Shape{1, 37, 7}, Shape{2, 50, 3}, Shape{4, 400, 2}}) {
      CAPTURE(target, shape);
      const Tensor filter = random.integers(-4, 5, shape).to(DType::F32);
      const Tensor image = random.integers(-4, 5, {2, 53, shape[1]}).to(DType::F32).transpose(1, 2);
      const ConvOptions options{.bias = ones({shape[0]}), .padding = {1}};
      const Tensor exact = conv(image.to(DType::F64), filter, options);
      const Tensor result =
          detail::convolve(image, detail::pack_filter(filter, {1, true, {}}).value(), options,
                           {{exact.to(DType::F32)}, kernels::ClampBounds{.low = 0}});
      CHECK(all(equal(result, relu(mul(exact, 2)))).item<bool>());
    }
  });
}

}  // namespace
}  // namespace tenon::test
