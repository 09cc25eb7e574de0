// Paired products keep to the bound on fast algorithms, and are about as accurate as plain ones. On
// a CPU that has none, these test the plain product.
#include "kernels/gemm/pairing.hpp"

#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "kernels/operands.hpp"
#include "ops/linalg/weights.hpp"
#include "support/array.hpp"
#include "tenon/kernel_log.hpp"

namespace tenon::test {
namespace {

Make with_entry(float value) {
  return [value](Generator& random, const Shape& shape) {
    Tensor matrix = random.normal(shape);
    copy(value, into(matrix(5, 7)));
    copy(value, into(matrix(Slice{.step = 9}, 20)));
    return matrix;
  };
}

Make times(float factor) {
  return [factor](Generator& random, const Shape& shape) { return random.normal(shape) * factor; };
}

/// Rows and columns are alike to it, so it serves for either operand.
const Named matrices{
    {"normal", normal},
    {"rectified", [](Generator& random, const Shape& shape) { return relu(random.normal(shape)); }},
    {"equal", [](Generator&, const Shape& shape) { return full(shape, 1.37F); }},
    {"checked",
     [](Generator&, const Shape& shape) {
       return (arange(shape[0]).reshape({-1, 1}) + arange(shape[1])).to(DType::F32) % 2 * 1.49F +
              1e-3F;
     }},
    {"selecting",
     [](Generator&, const Shape& shape) { return eye(shape[0], {.columns = shape[1]}); }},
    {"sparse", sparse(0.02)},
    {"thin", sparse(0.3)},
    {"dead lines",
     [](Generator& random, const Shape& shape) {
       return random.normal(shape) * random.bernoulli(0.9, {shape[0], 1}) *
              random.bernoulli(0.9, {shape[1]});
     }},
    {"uneven rows", scaled_along({1, 0})},
    {"uneven columns", scaled_along({0, 1})},
    {"small", times(1e-11F)},
    {"tiny", times(1e-18F)},
    {"large", times(1e11F)},
    {"huge", times(1e17F)},
    {"an outlier", with_entry(60)},
    {"a spike", with_entry(1e7F)},
    {"infinity", with_entry(std::numeric_limits<float>::infinity())},
    {"NaN", with_entry(std::numeric_limits<float>::quiet_NaN())},
};

Tensor packed_product(const Tensor& left, const Tensor& right) {
  return detail::linear(left, detail::pack_matrix(right).value());
}

bool ran_paired(const KernelLog& log) {
  return log.kernels().back().name.ends_with("_paired");
}

TEST_CASE("paired products keep to the bound, whatever the operands hold") {
  Generator random(1);
  for (const Shape& shape : {Shape{384, 64}, Shape{50, 200}, Shape{770, 70}}) {
    for (const auto& [right_name, make_right] : matrices) {
      const Tensor right = make_right(random, shape);
      const detail::Weights weights = detail::pack_matrix(right).value();
      for (const auto& [left_name, make_left] : matrices) {
        CAPTURE(shape, left_name, right_name);
        const Tensor left = make_left(random, {27, shape[0]});
        const Tensor result = detail::linear(left, weights);
        const Tensor exact = matmul(left.to(DType::F64), right);
        const Tensor terms = matmul(abs(left).to(DType::F64), abs(right));
        // The plain product too loses terms that underflow.
        CHECK(count_faults(result, exact, where(terms == 0, terms, terms + 1e-38)) == 0);
        CHECK(!any(isfinite(result) & !isfinite(exact)).item<bool>());
      }
    }
  }
}

TEST_CASE("ordinary operands are paired, and lose little accuracy") {
  Generator random(2);
  for (const Make& make_right : {Make(normal), scaled_along({0, 1})}) {
    const Tensor left = relu(random.normal({96, 600})) * exp(random.normal({96, 1}) * 4);
    const Tensor right = make_right(random, {600, 128});
    const Tensor plain = matmul(left, right);
    const Tensor exact = matmul(left.to(DType::F64), right);
    const Tensor terms = matmul(abs(left), abs(right));
    const auto error = [&](const Tensor& sums) {
      return mean(abs(sums - exact) / terms).item<double>();
    };
    const KernelLog log;
    const Tensor result = packed_product(left, right);
    REQUIRE(ran_paired(log) == kernels::pairing_kernels().has_value());
    if (!ran_paired(log)) continue;
    CHECK(mean((result != plain).to(DType::F32)).item<double>() > 0.6);
    CHECK(error(result) < 1.5 * error(plain));
  }
}

TEST_CASE("the bits of a paired row depend on no other row, nor on the threads") {
  Generator random(3);
  const Tensor right = random.normal({400, 200});
  const Tensor left = random.normal({301, 400});
  set_threads(1);
  const Tensor clean = packed_product(left, right);
  const Tensor spoiled = left.clone();
  copy(std::nanf(""), into(spoiled(Slice{.start = 1, .step = 3}, 5)));
  copy(0, into(spoiled(Slice{.start = 2, .step = 3})));
  set_threads(3);
  CHECK(same_bits(packed_product(left, right), clean));
  CHECK(same_bits(packed_product(left(Slice{.start = 1}), right), clean(Slice{.start = 1})));
  const Slice kept{.step = 3};
  CHECK(same_bits(packed_product(spoiled, right)(kept).contiguous(), clean(kept).contiguous()));
}

TEST_CASE("rows that are paired and rows that are refused both meet the epilogue") {
  Generator random(4);
  const Tensor image =
      random.normal({1, 40, 9, 11}) * random.bernoulli(0.7, {9, 1}) * random.bernoulli(0.6, {11});
  const Tensor filter = random.normal({130, 40, 3, 3}) * 0.1F;
  const Tensor residual = random.normal({1, 130, 9, 11});
  const ConvOptions options{.bias = random.normal({130}), .padding = {1}};
  const Tensor result =
      detail::convolve(image, detail::pack_filter(filter, {1, true, 99}).value(), options,
                       {.terms = {residual}, .activation = kernels::ClampBounds{.low = 0}});
  CHECK(max(abs(result - relu(conv(image, filter, options) + residual))).item<double>() < 1e-5);
}

}  // namespace
}  // namespace tenon::test
