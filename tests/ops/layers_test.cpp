// The edge rules and errors of transposed convolution, resizing, attention and Fourier transforms.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/failure.hpp"
#include "tenon/ops/attention.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/fft.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;
constexpr float infinity = std::numeric_limits<float>::infinity();

TEST_CASE("conv_transpose gives the bias where no input reaches") {
  const Tensor x = Tensor::from<float>({1, 2}, {1, 1, 2});
  const Tensor weight = Tensor::from<float>({infinity}, {1, 1, 1});
  const ConvTransposeOptions options{.bias = ones({1}), .stride = {3}, .output_padding = {1}};
  CHECK(conv_transpose(x, weight, options).to_vector<float>() ==
        Floats{infinity, 1, 1, infinity, 1});
  CHECK(conv_transpose(ones({1, 0, 2}), ones({0, 1, 1}), options).to_vector<float>() ==
        Floats(5, 1));
  CHECK(MESSAGE_OF(conv_transpose(x, weight, {.padding = {2}})) ==
        "conv_transpose: with the padding [2], axis 2 of [1, 1, 2] would get the size -2");
  CHECK(MESSAGE_OF(conv_transpose(x, ones({2, 1, 1})))
            .starts_with("conv_transpose: the input [1, 1, 2] and the weight [2, 1, 1] are not"));
}

TEST_CASE("nearest resizing keeps every bit") {
  const std::vector<std::uint16_t> bits{0x7c01, 0x8000};
  const Tensor halves = Tensor::from(bits).view(DType::F16);
  CHECK(resize(halves, {.sizes = {4}}).view(DType::U16).to_vector<std::uint16_t>() ==
        std::vector{bits[0], bits[0], bits[1], bits[1]});
}

TEST_CASE("resized integers round to even and saturate") {
  const ResizeOptions linear{
      .sizes = {5}, .mode = ResizeMode::Linear, .coordinates = ResizeCoordinates::AlignCorners};
  CHECK(resize(Tensor::from<int>({0, 1, 2}), linear).to_vector<int>() ==
        std::vector{0, 0, 1, 2, 2});
  const Tensor edge = Tensor::from<std::uint8_t>({0, 0, 255, 255});
  CHECK(resize(edge, {.scales = {2}, .mode = ResizeMode::Cubic}).to_vector<int>() ==
        std::vector{0, 0, 0, 58, 197, 255, 255, 255});
}

TEST_CASE("resizing does not read a neighbour of weight 0") {
  const Tensor x = Tensor::from<float>({1, infinity, infinity, infinity}, {2, 2});
  const ResizeOptions options{
      .sizes = {3, 3}, .mode = ResizeMode::Linear, .coordinates = ResizeCoordinates::AlignCorners};
  CHECK(resize(x, options)(0, 0).item<float>() == 1);
}

TEST_CASE("resizing places a lone output, and TensorFlow's half pixels") {
  const Tensor x = Tensor::from<float>({1, 2, 4});
  const auto linear = [&](std::int64_t size, ResizeCoordinates coordinates) {
    return resize(x, {.sizes = {size}, .mode = ResizeMode::Linear, .coordinates = coordinates})
        .to_vector<float>();
  };
  CHECK(linear(1, ResizeCoordinates::PytorchHalfPixel) == Floats{1});
  CHECK(linear(1, ResizeCoordinates::AlignCorners) == Floats{1});
  CHECK(linear(1, ResizeCoordinates::Crop) == Floats{2});
  CHECK(linear(2, ResizeCoordinates::TfHalfPixel) == Floats{1.75, 4});
}

TEST_CASE("a tie is exact when the aspect ratio sets the scale") {
  // Row 7 lies at 7 * 9 / 14.
  const Tensor x = Tensor::from<int>({0, 1, 2, 3, 4, 5, 6, 7}, {8, 1}).broadcast_to({8, 9});
  ResizeOptions options{
      .sizes = {18, 14}, .coordinates = ResizeCoordinates::Asymmetric, .fit = ResizeFit::NotLarger};
  CHECK(resize(x, options)(7, 0).item<int>() == 4);
  options.rounding = ResizeRounding::HalfUp;
  CHECK(resize(x, options)(7, 0).item<int>() == 5);
}

TEST_CASE("resize refuses what has no result") {
  const Tensor x = ones({2, 0});
  CHECK(resize(x, {.scales = {2, 2}}).shape() == Shape{4, 0});
  CHECK(MESSAGE_OF(resize(x, {.sizes = {3}})) ==
        "resize: axis 1 of [2, 0] is empty, and cannot grow to 3");
  CHECK(MESSAGE_OF(resize(x, {})) ==
        "resize: 0 sizes or scales do not match the axes [0, 1] of [2, 0]");
  CHECK(MESSAGE_OF(resize(x, {.scales = {-1}})) ==
        "resize: a scale must be positive and finite, not -1");
  CHECK(failure_of([&] { return resize(x, {.scales = {1e300, 1}}); }).code ==
        ErrorCode::LimitExceeded);
}

TEST_CASE("attention gives zeros for a query that sees nothing, and NaN for a NaN score") {
  const Tensor query = Tensor::from<float>({1, 1e4, NAN}, {3, 1});
  const Tensor key = Tensor::from<float>({1, 2}, {2, 1});
  const Tensor mask = Tensor::from<float>({-infinity, 0, 0}, {3, 1});
  const Floats result = attention(query, key, key, {.mask = mask}).to_vector<float>();
  CHECK(result[0] == 0);
  CHECK(result[1] == 2);
  CHECK(std::isnan(result[2]));
  CHECK(attention(ones({1, 0}), ones({2, 0}), key).item<float>() == 1.5);
}

TEST_CASE("attention names the operands that do not fit") {
  const Tensor x = ones({3, 2, 4});
  const Tensor pair = ones({2, 2, 4});
  CHECK(MESSAGE_OF(attention(x, pair, pair))
            .starts_with("attention: the query [3, 2, 4], key [2, 2, 4] and value [2, 2, 4]"));
  CHECK(MESSAGE_OF(attention(x, x, x, {.mask = ones({3})})) ==
        "attention: cannot broadcast the mask f32[3] to [3, 2, 2]");
  CHECK(MESSAGE_OF(attention(x, x, x, {.mask = ones({2}, DType::I32)})) ==
        "attention: the mask must hold bools or floats, not i32");
}

TEST_CASE("Fourier transforms need a length, and real ones an axis") {
  CHECK(fftn(ones({})).item<std::complex<float>>() == std::complex<float>(1));
  CHECK(MESSAGE_OF(fft(ones({4}), {.n = -1})) == "fft: n must be at least 1, not -1");
  CHECK(MESSAGE_OF(irfft(ones({1}))) ==
        "irfft: the length along axis 0 of [1] must be at least 1, not 0");
  CHECK(MESSAGE_OF(rfftn(ones({}))) ==
        "rfftn: a real transform needs an axis, and none of [] is chosen");
  CHECK(MESSAGE_OF(fftn(ones({4}), {.s = {2, 2}})) ==
        "fftn: the lengths [2, 2] do not match the axes [0] of [4]");
}

TEST_CASE("a Fourier transform works in place") {
  using Complexes = std::vector<std::complex<double>>;
  const Tensor x = Tensor::from(Complexes{1, 2, 3, 4}, {2, 2});
  CHECK(fft2(x, {}, into(x)).to_vector<std::complex<double>>() == Complexes{10, -2, -4, 0});
}

}  // namespace
}  // namespace tenon::test
