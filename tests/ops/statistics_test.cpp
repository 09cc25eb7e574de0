// The edges of statistics, scans and normalisation layers.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/normalisation.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

using Values = std::vector<double>;
constexpr double infinity = HUGE_VAL;

Tensor f64(const Values& values) {
  return Tensor::from(values);
}

bool is_near(const Tensor& actual, double exact, double tolerance) {
  return std::ranges::all_of(actual.to_vector<double>(), [&](double value) {
    return value == exact || std::abs((value / exact) - 1) < tolerance ||
           (std::isnan(value) && std::isnan(exact));
  });
}

/// The values as the last axis of tensors that are reduced along rows and down columns. Those with
/// `filler` put each value in a tile of its own.
std::vector<Tensor> arrangements(const Values& values, DType dtype, double filler) {
  const auto count = std::ssize(values);
  const Tensor row = full({count * 40'000}, filler, dtype);
  copy(f64(values), into(row.slice(0, {.step = 40'000})));
  const Tensor columns = full({count * 600, 9}, filler, dtype);
  copy(f64(values), into(columns.slice(0, {.step = 600}).transpose()));
  return {f64(values).to(dtype), row, columns.transpose()};
}

void check_norm(const Values& values, DType dtype, double order, double exact) {
  CAPTURE(values, to_string(dtype), order);
  for (const Tensor& x : arrangements(values, dtype, order < 0 ? infinity : 0)) {
    CHECK(is_near(vector_norm(x, -1, {.order = order}), exact, 1e-5));
  }
}

void check_logsumexp(const Values& values, double exact) {
  CAPTURE(values);
  for (const Tensor& x : arrangements(values, DType::F32, -infinity)) {
    CHECK(is_near(logsumexp(x, -1), exact, 1e-6));
  }
}

TEST_CASE("norms neither overflow nor underflow early") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    for (const auto& [dtype, unit] : {std::pair{DType::F32, 1e37},
                                      {DType::F32, 1e-37},
                                      {DType::F64, 1e307},
                                      {DType::F64, 1e-307}}) {
      check_norm({3 * unit, -4 * unit}, dtype, 2, 5 * unit);
      check_norm({3 * unit, -4 * unit, 5 * unit}, dtype, 3, 6 * unit);
      check_norm({unit, -unit}, dtype, -2, unit / std::sqrt(2));
    }
    check_norm({1e30, 1e-30}, DType::F32, 0.05, 1e30 * std::pow(1.001, 20));
    check_norm({1e-300, 1e-300}, DType::F64, 1.0 / 1100, std::ldexp(1e-300, 1100));
    CHECK(is_near(norm(full({1}, std::complex(3e300, 4e300))), 5e300, 1e-15));
  });
}

TEST_CASE("norms and logsumexp have their limits at zero, infinity and NaN") {
  for (const double order : {1.0, 2.0, 3.0, infinity}) {
    check_norm({0, 0}, DType::F32, order, 0);
    check_norm({1, -infinity, infinity}, DType::F32, order, infinity);
    check_norm({infinity, NAN, 1}, DType::F32, order, NAN);
    check_norm({1, 0, 2}, DType::F32, -order, 0);
    check_norm({0, NAN}, DType::F32, -order, NAN);
    CHECK(norm(zeros({0}), {}, {.order = order}).item<double>() == 0);
    CHECK(norm(zeros({0}), {}, {.order = -order}).item<double>() == infinity);
  }
  check_norm({NAN, -0.0, 1e-40}, DType::F32, 0, 2);
  check_logsumexp({1e4, 1e4}, 1e4 + std::log(2));
  check_logsumexp({-1e4, -1e4}, -1e4 + std::log(2));
  check_logsumexp({-infinity, -infinity}, -infinity);
  check_logsumexp({infinity, 1, infinity}, infinity);
  check_logsumexp({infinity, NAN}, NAN);
}

TEST_CASE("statistics of 10^8 terms stay within 1e-5, and variance is taken around the mean") {
  const Tensor pair = Tensor::from<float>({1e6F, 1e6F + 0.0625F});
  const Tensor row = pair.broadcast_to({500, 2}).contiguous().reshape({1000});
  CHECK(is_near(tenon::std(row.broadcast_to({100'000, 1000})), 0.03125, 1e-5));
  CHECK(is_near(var(row.reshape({1000, 1}).broadcast_to({1000, 1000, 8}), {0, 1}), 0x1p-10, 1e-5));
  const Tensor tenths = full({1000}, 0.1F).broadcast_to({100'000, 1000});
  CHECK(is_near(norm(tenths), 1e4 * double{0.1F}, 1e-5));
  CHECK(var(full({5000}, 0.1F)).item<double>() == 0);
}

TEST_CASE("any byte but 0 is true, and results are 0 or 1") {
  const Tensor bools = Tensor::from<std::uint8_t>({2, 128, 255}).view(DType::Bool);
  CHECK(any(bools).view(DType::U8).item<int>() == 1);
  CHECK(all(bools).view(DType::U8).item<int>() == 1);
  CHECK(count_nonzero(bools).item<int>() == 3);
  CHECK(cumsum(bools).to_vector<int>() == std::vector{1, 2, 3});
}

TEST_CASE("running totals stay accurate, in order and in range") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    const Tensor tenths = cumsum(full({1'000'000}, 0.1F));
    CHECK(is_near(tenths.slice(0, {.start = -1}), 1e6 * double{0.1F}, 1e-7));

    const Tensor shares = Random(1).array(DType::F64, {40'000}, {.low = 0}).tensor();
    copy(0, into(shares.slice(0, {.step = 3})));
    CHECK(std::ranges::is_sorted(cumsum(shares).to_vector<double>()));

    const Tensor factors = full({60'000}, 1e200);
    copy(0, into(factors.slice(0, {.stop = 1})));
    CHECK(!any(cumprod(factors)).item<bool>());
    CHECK(std::signbit(cumsum(full({20}, -0.0)).to_vector<double>().back()));
  });
}

TEST_CASE("long rows have the same bits on any number of threads") {
  const Tensor x = Random(2).array(DType::F64, {1, 2, 70'000}).tensor();
  const auto results = [&](int threads) {
    set_threads(threads);
    const Tensor in_place = x.clone();
    return std::vector{var(x),
                       norm(x, -1, {.order = 3}),
                       cumsum(x, -1, {.exclusive = true, .reverse = true}),
                       cumsum(in_place, -1, into(in_place)),
                       softmax(x),
                       rms_norm(x),
                       group_norm(x, 1)};
  };
  CHECK(std::ranges::equal(results(1), results(5), same_bits));
}

TEST_CASE("group norm with the channels last is accurate far from zero, and works in place") {
  // The mean lies halfway between two floats.
  const Tensor pair = Tensor::from<float>({1e6F, 1e6F + 0.0625F});
  const Tensor signs = Tensor::from<float>({-1, 1}).broadcast_to({3, 9000, 6, 2});
  for (const int threads : {1, 2, 5}) {
    set_threads(threads);
    const Tensor pixels = pair.broadcast_to(signs.shape()).contiguous().reshape({3, 9000, 12});
    const Tensor images = pixels.permute({0, 2, 1});
    group_norm(images, 3, {.epsilon = 0}, into(images));
    CHECK(same_bits(pixels.reshape(signs.shape()), signs));
  }
}

TEST_CASE("statistics, scans and layers name what is wrong") {
  const Tensor x = zeros({2, 6, 3});
  CHECK(MESSAGE_OF(norm(x, {}, {.order = NAN})) == "norm: the order is NaN");
  CHECK(MESSAGE_OF(var(x, {}, {.dtype = DType::I32})) == "var: cannot be computed in i32");
  CHECK(MESSAGE_OF(cumsum(x, {0, 1})) == "cumsum: runs along one axis, not along [0, 1]");
  CHECK(MESSAGE_OF(cumprod(x, 3)) == "cumprod: axis 3 is out of range for rank 3");
  CHECK(MESSAGE_OF(cumsum(x, 0, {.include_initial = true, .exclusive = true})) ==
        "cumsum: include_initial and exclusive cannot both be set");
  CHECK(MESSAGE_OF(group_norm(x, 4)) ==
        "group_norm: cannot cut the 6 channels of f32[2, 6, 3] into 4 groups");
  CHECK(MESSAGE_OF(group_norm(x, 0)) ==
        "group_norm: cannot cut the 6 channels of f32[2, 6, 3] into 0 groups");
  CHECK(MESSAGE_OF(group_norm(zeros({6}), 1)) ==
        "group_norm: the input must be [batch, channels, spatial...], not f32[6]");
  CHECK(
      MESSAGE_OF(batch_norm(x, zeros({6}), ones({3}))) ==
      "batch_norm: the variance must have the shape [6] for the channels of f32[2, 6, 3], not [3]");
}

}  // namespace
}  // namespace tenon::test
