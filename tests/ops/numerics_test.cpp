// The rules of docs/numerics.md, each on values worked out by hand.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/network.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

using Integers = std::vector<std::int64_t>;
constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();

Tensor i64(const Integers& values) {
  return Tensor::from(values);
}
Integers integers(const Tensor& tensor) {
  return tensor.to_vector<std::int64_t>();
}

TEST_CASE("integers wrap, and never pass through a float") {
  for_each_target([](const std::string&) {
    CHECK(integers(i64({least}) - 1) == Integers{~least});
    CHECK(integers(i64({least}) / -1) == Integers{least});
    CHECK(integers(i64({least}) % -1) == Integers{0});
    CHECK(integers(i64({9007199254740993}) / 3) == Integers{3002399751580331});
    CHECK(integers(pow(i64({3}), 39)) == Integers{4052555153018976267});
    CHECK(integers(sum(Tensor::from<std::int8_t>({100, 100}), {}, {.dtype = DType::I8})) ==
          Integers{-56});
    CHECK(integers(sum(i64({least, -1}))) == Integers{~least});
  });
}

TEST_CASE("div and rem truncate, and mod floors") {
  CHECK(integers(i64({7, -7}) / -2) == Integers{-3, 3});
  CHECK(integers(i64({7, -7}) % -2) == Integers{1, -1});
  CHECK(integers(mod(i64({7, -7}), -2)) == Integers{-1, -1});
  CHECK(integers(pow(i64({2, 1, -1, -1}), i64({-1, -5, -3, -4}))) == Integers{0, 1, -1, 1});
}

TEST_CASE("a zero divisor is an error that leaves the output untouched") {
  const Tensor divisors = ones({100'000}, DType::I32);
  copy(0, into(divisors.select(0, -1)));
  const Tensor out = full({100'000}, 7);
  CHECK(MESSAGE_OF(div(5, divisors, into(out))) == "div: integer division by zero");
  CHECK(MESSAGE_OF(mod(5, divisors, into(out))) == "mod: integer division by zero");
  CHECK(MESSAGE_OF(pow(divisors, -1, into(out))) == "pow: integer 0 raised to a negative power");
  CHECK(integers(out) == Integers(100'000, 7));
}

TEST_CASE("floats truncate and saturate on their way to integers") {
  const Tensor x = Tensor::from<float>({-1.9F, 300, nan, -1e30F});
  CHECK(integers(x.to(DType::I8)) == Integers{-1, 127, 0, -128});
  CHECK(integers(x.to(DType::U8)) == Integers{0, 255, 0, 0});
  CHECK(integers(Tensor::from<float>({9, -9}).to(DType::I4)) == Integers{-7, 7});
}

TEST_CASE("NaN propagates, and the first is the extreme") {
  const Tensor x = Tensor::from<float>({1, nan, 9, nan});
  for (const Tensor& result : {max(x), min(x), sum(x), max_pool(x.reshape({1, 1, 4}), {4}),
                               max(relu(x)), max(clamp(x, 0, 1))}) {
    CHECK(std::isnan(result.item<float>()));
  }
  CHECK(argmax(x).item<int>() == 1);
  CHECK(argmin(x).item<int>() == 1);
}

TEST_CASE("halves accumulate in f32") {
  CHECK(sum(ones({4096}, DType::F16)).item<float>() == 4096);
  CHECK(mean(full({70'000}, 3, DType::F16)).item<float>() == 3);
  CHECK(sum(ones({1024, 16}, DType::BF16), 0).to_vector<float>() == std::vector<float>(16, 1024));
}

TEST_CASE("10^8 terms sum to within 1e-5 along any axis") {
  const auto is_close = [](const Tensor& sums, double exact) {
    return max(abs(sums.to(DType::F64) / exact - 1)).item<double>() < 1e-5;
  };
  CHECK(is_close(sum(full({1000}, 0.1F).broadcast_to({100'000, 1000})), 1e8 * double{0.1F}));
  CHECK(is_close(sum(full({8}, 0.1F).broadcast_to({12'500'000, 8}), 0), 1.25e7 * double{0.1F}));
}

TEST_CASE("normalising is accurate far from zero") {
  const Tensor x = Tensor::from<float>({1e6F - 1, 1e6F + 1});
  CHECK(layer_norm(x, -1, {.epsilon = 0}).to_vector<float>() == std::vector<float>{-1, 1});
  CHECK(softmax(Tensor::from<float>({1e30F, 1e30F, -HUGE_VALF})).to_vector<float>() ==
        std::vector<float>{0.5, 0.5, 0});
  CHECK(log_softmax(Tensor::from<float>({0, -1000})).to_vector<float>() ==
        std::vector<float>{0, -1000});

  // A long row is summarised in parts, of which the first here are wholly masked.
  const Tensor masked = full({20'000}, -HUGE_VALF);
  copy(3, into(masked.slice(0, {.start = -4})));
  CHECK(softmax(masked).slice(0, {.start = -5}).to_vector<float>() ==
        std::vector<float>{0, 0.25, 0.25, 0.25, 0.25});
}

TEST_CASE("complex abs and division do not overflow early") {
  const Tensor narrow = full({}, std::complex<float>(0x3p120F, 0x4p120F));
  const Tensor wide = full({}, std::complex<double>(0x3p1000, 0x4p1000));
  CHECK(abs(narrow).item<float>() == 0x5p120F);
  CHECK(abs(wide).item<double>() == 0x5p1000);
  for (const Tensor& z : {narrow, wide}) CHECK((z / z).item<std::complex<double>>() == 1.0);
}

TEST_CASE("the sign of zero chooses the side of a branch cut") {
  const Tensor z = Tensor::from<std::complex<float>>({{-4, 0.0F}, {-4, -0.0F}});
  CHECK(sqrt(z).to_vector<std::complex<float>>() ==
        std::vector<std::complex<float>>{{0, 2}, {0, -2}});
  CHECK(log(z).select(0, 1).item<std::complex<float>>().imag() < 0);
  CHECK(log1p(z).select(0, 1).item<std::complex<float>>().imag() < 0);
}

TEST_CASE("empty tensors work everywhere") {
  const Tensor none = empty({2, 0, 3});
  CHECK((exp(none) + ones({3})).shape() == none.shape());
  CHECK(softmax(none, 1).shape() == none.shape());
  CHECK(integers(sum(none, 1)) == Integers(6, 0));
  CHECK(integers(prod(none)) == Integers{1});
  CHECK(std::isnan(mean(none).item<float>()));
  CHECK(max(none, 2).shape() == Shape{2, 0});
  CHECK(MESSAGE_OF(max(none, 1)) == "max: axis 1 of f32[2, 0, 3] has no elements");
  CHECK(concat({none, ones({2, 1, 3})}, 1).shape() == Shape{2, 1, 3});
  CHECK(take(none, i64({}), 1).shape() == none.shape());
  CHECK(conv(empty({0, 2, 5}), ones({4, 2, 3})).shape() == Shape{0, 4, 3});
  CHECK(integers(conv(empty({1, 0, 3}), empty({2, 0, 3}), {.bias = ones({2})})) == Integers{1, 1});
  CHECK(none.transpose().reshape({0, 7}).to(DType::I4).shape() == Shape{0, 7});
}

TEST_CASE("dtypes promote by the table of the array API") {
  using enum DType;
  const std::vector<std::array<DType, 3>> cases{{Bool, U8, U8},   {I8, U8, I16},   {I16, U32, I64},
                                                {I64, U32, I64},  {U8, U64, U64},  {I64, F16, F16},
                                                {F16, BF16, F32}, {F32, F64, F64}, {F64, C64, C128},
                                                {F16, C64, C64},  {I64, C64, C64}, {I4, U4, I16}};
  for (const auto& [first, second, result] : cases) {
    CHECK((ones({1}, first) + ones({1}, second)).dtype() == result);
    CHECK(promote_types(second, first) == result);
  }
  CHECK(MESSAGE_OF(ones({1}, U64) + ones({1}, I8)) ==
        "add: no dtype holds both u64 and i8; convert one first");
}

TEST_CASE("C++ numbers take the dtype of the tensor where their kind fits") {
  CHECK((ones({1}, DType::F16) * 0.5).dtype() == DType::F16);
  CHECK((ones({1}, DType::U8) + 1).dtype() == DType::U8);
  CHECK((ones({1}, DType::I32) * 0.5F).dtype() == DType::F32);
  CHECK((ones({1}, DType::F32) * std::complex<double>(0, 1)).dtype() == DType::C64);
  CHECK(MESSAGE_OF(ones({1}, DType::U8) + 256) == "add: the number 256 does not fit u8");
  CHECK((ones({1}, DType::U8) < 256).item<bool>());
  CHECK((ones({1}, DType::U8) > -1).item<bool>());
  CHECK((ones({1}, DType::U64) > -1).item<bool>());
  CHECK((i64({-1}) < ~std::uint64_t{0}).item<bool>());
  CHECK(!(i64({-1}) == ~std::uint64_t{0}).item<bool>());
}

TEST_CASE("an output must be writable, of the right shape and of no lower kind") {
  const Tensor x = ones({2, 3});
  CHECK(MESSAGE_OF(add(x, ones({4}))) == "add: cannot broadcast f32[2, 3] with f32[4]");
  CHECK(MESSAGE_OF(neg(x, into(ones({3, 2})))) ==
        "neg: the result has shape [2, 3], but the output has [3, 2]");
  CHECK(MESSAGE_OF(neg(x, into(ones({3}).broadcast_to({2, 3})))) == "neg: the output is read-only");
  CHECK(MESSAGE_OF(neg(x, into(ones({2, 3}, DType::I32)))) ==
        "neg: an output of i32 cannot hold a result of f32; convert it with copy()");
  CHECK(MESSAGE_OF(take(x, i64({3}), 1)) == "take: index 3 is out of range for an axis of size 3");
}

TEST_CASE("copies for overlap and for another dtype are counted, and guards nest") {
  const Tensor x = Tensor::from<float>({1, 2, 3, 4});
  const CopyGuard outer;
  x += x;
  CHECK(outer.copies() == 0);
  {
    const CopyGuard inner(Fallback::Forbid);
    CHECK(failure_of([&] { x += x.flip(); }).code == ErrorCode::CopyForbidden);
  }
  x += x.flip();
  CHECK(integers(x) == Integers{10, 10, 10, 10});
  neg(x, into(empty({4}, DType::F64)));
  CHECK(outer.copies() == 2);
  CHECK(outer.bytes() == 32);
}

}  // namespace
}  // namespace tenon::test
