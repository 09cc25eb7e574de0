// The generator: its known answers, its saved state and the statistics of what it draws.
#include "tenon/ops/random.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <map>

#include "kernels/random/philox.hpp"
#include "support/array.hpp"
#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::test {
namespace {

using Bytes = std::vector<std::byte>;
using Integers = std::vector<int64_t>;

constexpr int64_t draws = 100'000;

Bytes from_hex(const std::string& text) {
  Bytes bytes;
  for (std::size_t index = 0; index < text.size(); index += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(index, 2), nullptr, 16)));
  }
  return bytes;
}

/// Its position is two blocks short of 2^32.
Bytes version_1_state() {
  return from_hex(
      "54454e4f4e524e4701000000efcdab8967452301feffffff000000000700000000000000ad976db5");
}

TEST_CASE("Philox gives the known answers of Random123", "[random]") {
  using Words = std::array<std::uint32_t, 4>;
  const auto block = [](const kernels::PhiloxState& state) {
    alignas(64) std::array<Words, 1 + (kernels::philox_slack_bytes / sizeof(Words))> blocks{};
    kernels::philox_kernel()(state, 1, reinterpret_cast<std::byte*>(blocks.data()));
    return blocks[0];
  };
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    CHECK(block({0, 0, 0}) == Words{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8});
    CHECK(block({~0ULL, ~0ULL, ~0ULL}) == Words{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD});
    CHECK(block({0x299F31D0'A4093822, 0x85A308D3'243F6A88, 0x03707344'13198A2E}) ==
          Words{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1});
  });
}

// Users have stored such states. Neither the bytes nor the values may ever change.
TEST_CASE("a state of version 1 opens, and the same values follow", "[random]") {
  Generator generator;
  generator.restore(version_1_state());
  CHECK(generator.save() == version_1_state());
  CHECK(generator.integers(0, 1000, {6}).to_vector<int64_t>() ==
        Integers{90, 362, 391, 429, 221, 990});
  CHECK(generator.uniform({3}).to_vector<float>() ==
        std::vector{0x1.bc75a8p-3F, 0x1.7329c0p-6F, 0x1.84f374p-1F});
  CHECK(generator.bernoulli(0.5, {6}).to_vector<int64_t>() == Integers{0, 1, 0, 1, 1, 0});
  CHECK(generator.permutation(6).to_vector<int64_t>() == Integers{3, 2, 4, 5, 1, 0});
  CHECK(generator.integers(0, 1'000'000'000'000'000'000, {}).item<int64_t>() == 541341409266298476);
  CHECK(generator.normal({2}).to_vector<float>() == std::vector{-0x1.94361ep+0F, -0x1.119468p+1F});
  CHECK(generator.normal({2}, {.dtype = DType::F64}).to_vector<double>() ==
        std::vector{-0x1.6c224781e43cap-2, 0x1.b25b6f65eb6c1p-1});
}

TEST_CASE("a state that is not sound is refused, and changes nothing", "[random]") {
  Generator generator(5);
  const auto refusal = [&](const Bytes& state) {
    return failure_of([&] { generator.restore(state); });
  };
  const Bytes sound = version_1_state();
  for (std::size_t index = 0; index < sound.size(); ++index) {
    CAPTURE(index);
    CHECK(refusal({sound.begin(), sound.begin() + index}).says("cut off"));
    for (int bit = 0; bit < 8; ++bit) {
      Bytes damaged = sound;
      damaged[index] ^= std::byte{1} << bit;
      CHECK(refusal(damaged).says(index < 8 ? "not a generator's state" : "damaged"));
    }
  }
  Bytes longer = sound;
  longer.emplace_back();
  CHECK(refusal(longer).message == "restore: the state is too long: it has 41 bytes, not 40");
  const Failure newer = refusal(
      from_hex("54454e4f4e524e4702000000efcdab8967452301feffffff0000000007000000000000008a90b3b7"));
  CHECK(newer.code == ErrorCode::Unsupported);
  CHECK(newer.says("format version 2, which is newer"));
  CHECK(generator == Generator(5));
}

TEST_CASE("a draw that fails leaves the generator and the output as they were", "[random]") {
  Generator generator(5);
  const Tensor out = full({2}, 9.0F);
  CHECK(MESSAGE_OF(generator.bernoulli(Tensor::from({0.5, 1.5}), DType::F32, into(out))) ==
        "bernoulli: the probability 1.5 is not from 0 to 1");
  CHECK(MESSAGE_OF(generator.uniform({2}, {.low = 1, .high = 1.0001, .dtype = DType::F16})) ==
        "uniform: the range from 1 to 1.0001 is empty in f16");
  CHECK(MESSAGE_OF(generator.uniform({2}, {.high = 1e39})) ==
        "uniform: the range from 0 to 1e+39 is not finite in f32");
  CHECK(MESSAGE_OF(generator.normal({2}, {.stddev = -1})) ==
        "normal: the standard deviation -1 is negative or not finite");
  CHECK(MESSAGE_OF(generator.integers(3, 3, {2})) == "integers: the range from 3 to 3 is empty");
  CHECK(MESSAGE_OF(generator.permutation(257, DType::U8)) ==
        "permutation: the number 256 does not fit u8");
  CHECK(MESSAGE_OF(generator.normal({-1})).starts_with("normal: "));
  CHECK(MESSAGE_OF(generator.permutation(ones({3}), 0, into(out))).starts_with("permutation: "));
  const CopyGuard guard(Fallback::Forbid);
  CHECK(failure_of([&] { generator.normal({2}, {}, accumulate_into(out)); }).code ==
        ErrorCode::CopyForbidden);
  CHECK(generator == Generator(5));
  CHECK(out.to_vector<float>() == std::vector{9.0F, 9.0F});
}

TEST_CASE("every SIMD target draws the same bits", "[random]") {
  for (const DType dtype : {DType::BF16, DType::F32, DType::F64, DType::C64, DType::C128}) {
    const auto draw = [&] {
      Generator generator(1);
      return std::array{
          generator.normal({5001}, {.mean = 0.1, .stddev = 0.3, .dtype = dtype}),
          generator.uniform({5001}, {.low = -0.1, .high = 0.7, .dtype = real_dtype(dtype)})};
    };
    const auto expected = draw();
    for_each_target([&](const std::string& target) {
      CAPTURE(target, to_string(dtype));
      CHECK(std::ranges::equal(draw(), expected, same_bits));
    });
  }
}

TEST_CASE("uniform comes up to its upper bound, and never reaches it", "[random]") {
  Generator generator(2);
  const auto greatest = [&](const UniformOptions& options) {
    return std::ranges::max(generator.uniform({20'000}, options).to_vector<double>());
  };
  CHECK(greatest({.dtype = DType::F16}) == 1 - 0x1p-11);
  CHECK(greatest({.dtype = DType::BF16}) == 1 - 0x1p-8);
  CHECK(greatest({.low = -0x1p-20, .high = 0, .dtype = DType::F16}) == -0x1p-24);
  CHECK(greatest({.low = 0x1p24, .high = 0x1p24 + 4}) == 0x1p24 + 2);
  CHECK(greatest({.low = 1, .high = 1 + 0x1p-52, .dtype = DType::F64}) == 1);
}

/// The test of Kolmogorov and Smirnov, which a true sample fails one time in a thousand.
bool follows(const Tensor& sample, double (*distribution)(double)) {
  std::vector<double> values = sample.to_vector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    distance = std::max(distance, std::abs(distribution(values[rank]) - (rank / count)));
  }
  return distance * std::sqrt(count) < 1.95;
}

/// Whether a count of `draws` is within four standard deviations of what its chance leads to.
bool is_likely(int64_t count, double chance) {
  return std::abs(count - (draws * chance)) < 4 * std::sqrt(draws * chance * (1 - chance));
}

TEST_CASE("floats follow their distributions", "[random]") {
  Generator generator(3);
  for (const DType dtype : {DType::F32, DType::F64}) {
    CHECK(follows(generator.uniform({draws}, {.low = -1, .high = 3, .dtype = dtype}),
                  [](double x) { return (x + 1) / 4; }));
    CHECK(follows(generator.normal({draws}, {.mean = 1, .stddev = 2, .dtype = dtype}),
                  [](double x) { return std::erfc((1 - x) / std::sqrt(8.0)) / 2; }));
  }
  const Tensor complex = generator.normal({draws}, {.dtype = DType::C64});
  for (const Tensor& part : {complex.real(), complex.imag()}) {
    CHECK(follows(part, [](double x) { return std::erfc(-x) / 2; }));
  }
}

TEST_CASE("integers show no bias, up to the full 64 bits", "[random]") {
  Generator generator(4);
  // A remainder would favour the first third of these ranges, and a product every third number.
  for (const std::uint64_t third : {1ULL << 30, 1ULL << 62}) {
    const auto values =
        generator.integers(0, 3 * third, {draws}, {.dtype = DType::U64}).to_vector<std::uint64_t>();
    CHECK(is_likely(std::ranges::count_if(values, [&](auto x) { return x < third; }), 1.0 / 3));
    CHECK(is_likely(std::ranges::count_if(values, [](auto x) { return x % 3 == 0; }), 1.0 / 3));
  }
  using Limits = std::numeric_limits<int64_t>;
  const Integers full =
      generator.integers(Limits::min(), Limits::max(), {draws}, {.endpoint = true})
          .to_vector<int64_t>();
  for (const int bit : {0, 31, 32, 63}) {
    CHECK(is_likely(std::ranges::count_if(full, [&](auto x) { return (x >> bit) & 1; }), 0.5));
  }
}

TEST_CASE("coins and shuffles are fair", "[random]") {
  Generator generator(6);
  const auto successes = [&](double chance) {
    return std::ranges::count(generator.bernoulli(chance, {draws}).to_vector<int>(), 1);
  };
  CHECK(successes(0) == 0);
  CHECK(successes(1) == draws);
  CHECK(is_likely(successes(0.3), 0.3));

  const Tensor cards = Tensor::from({10, 20, 30});
  std::map<std::vector<int>, int> orders;
  for (int shuffle = 0; shuffle < 6000; ++shuffle) {
    ++orders[generator.permutation(cards).to_vector<int>()];
  }
  CHECK(orders.size() == 6);
  // The standard deviation of each count is 29.
  for (const auto& [order, count] : orders) CHECK(std::abs(count - 1000) < 4 * 29);
}

}  // namespace
}  // namespace tenon::test
