// The edge rules of elementwise functions, and the C++ operators.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <sstream>

#include "support/array.hpp"
#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/operators.hpp"

namespace tenon::test {
namespace {

using Integers = std::vector<int>;
using Doubles = std::vector<double>;

TEST_CASE("bitwise operators take tensors and numbers on either side") {
  const Tensor x = Tensor::from<std::int8_t>({12, -3, 0});
  CHECK((x & 6).to_vector<int>() == Integers{4, 4, 0});
  CHECK((1 | x).to_vector<int>() == Integers{13, -3, 1});
  CHECK((x ^ x).to_vector<int>() == Integers{0, 0, 0});
  CHECK((x << 4).to_vector<int>() == Integers{-64, -48, 0});
  CHECK((x >> 1).to_vector<int>() == Integers{6, -2, 0});
  CHECK((1 << x).to_vector<int>() == Integers{0, 0, 1});
  CHECK((~x).to_vector<int>() == Integers{-13, 2, -1});
  CHECK((!x).to_vector<int>() == Integers{0, 0, 1});
  CHECK((+x).to_vector<int>() == Integers{12, -3, 0});
  CHECK((+x).raw_data() != x.raw_data());
}

TEST_CASE("bitwise assignment writes through a view") {
  const Tensor x = Tensor::from<int>({1, 7});
  x[1] <<= 3;
  x[1] |= 3;
  x[1] &= 30;
  x[1] ^= 12;
  x[1] >>= 1;
  CHECK(x.to_vector<int>() == Integers{1, 11});
}

TEST_CASE("a stream still prints a tensor") {
  const Tensor x = Tensor::from<int>({1, 2});
  std::ostringstream stream;
  stream << x << (x << 1);
  CHECK(stream.str() == to_string(x) + to_string(x * 2));
}

TEST_CASE("floor_divide by an integer zero is an error, and divide gives infinity") {
  const Tensor x = Tensor::from<int>({std::numeric_limits<int>::min(), 7});
  CHECK(MESSAGE_OF(floor_divide(x, Tensor::from<int>({2, 0}), into(x))) ==
        "floor_divide: integer division by zero");
  CHECK(floor_divide(x, -1).to_vector<int>() == Integers{std::numeric_limits<int>::min(), -7});
  CHECK(divide(x, 0).to_vector<double>() == Doubles{-HUGE_VAL, HUGE_VAL});
}

TEST_CASE("a number need not fit the tensor's dtype where the result has another") {
  const Tensor x = Tensor::from<std::uint8_t>({128});
  CHECK(divide(x, -256).item<double>() == -0.5);
  CHECK(logical_and(x, 256).item<bool>());
  CHECK(logical_and(x.to(DType::F32), 1e-60).item<bool>());
  CHECK(!allclose(x, 384));
  CHECK(MESSAGE_OF(subtract(x, 256)) == "subtract: the number 256 does not fit u8");
}

TEST_CASE("logarithms of powers of their base are exact") {
  for_each_target([](const std::string& target) {
    for (const DType dtype : {DType::F32, DType::F64}) {
      CAPTURE(target, dtype);
      Doubles exponents;
      Doubles twos;
      Doubles tens;
      for (int exponent = 0; exponent <= (dtype == DType::F32 ? 10 : 22); ++exponent) {
        exponents.push_back(exponent);
        twos.push_back(std::ldexp(1.0, exponent));
        tens.push_back(std::pow(10.0, exponent));
      }
      CHECK(log2(Tensor::from(twos).to(dtype)).to_vector<double>() == exponents);
      CHECK(log10(Tensor::from(tens).to(dtype)).to_vector<double>() == exponents);
    }
  });
}

TEST_CASE("a power that the dtype holds is exact") {
  Doubles bases;
  Doubles exponents;
  Doubles powers;
  for (int base = 2; base < 300; ++base) {
    double power = 1;
    for (int exponent = 0; power < 0x1p53; ++exponent, power *= base) {
      bases.push_back(base);
      exponents.push_back(exponent);
      powers.push_back(power);
    }
  }
  const Tensor x = Tensor::from(bases);
  const Tensor ends = Tensor::from<double>({-1074, 1023, 1024});
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    CHECK(pow(x, Tensor::from(exponents)).to_vector<double>() == powers);
    CHECK(pow(x * x, 0.5).to_vector<double>() == bases);
    const Tensor is_small = Tensor::from(powers) < 0x1p24;
    const auto singles = [&](const Doubles& all) {
      return masked_select(Tensor::from(all), is_small).to(DType::F32);
    };
    CHECK(same_bits(pow(singles(bases), singles(exponents)), singles(powers)));
    CHECK(same_bits(pow(singles(bases) * singles(bases), 0.5), singles(bases)));
    CHECK(pow(2, ends).to_vector<double>() == Doubles{0x1p-1074, 0x1p1023, HUGE_VAL});
  });
}

TEST_CASE("a quotient that rounds up to a whole number is floored below it") {
  const Tensor one = Tensor::from<double>({1});
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    CHECK(floor_divide(one, 0.1).item<double>() == 9);
    CHECK(floor_divide(one, -0.1).item<double>() == -10);
    CHECK(rem(one, 0.1).item<double>() == std::fmod(1, 0.1));
  });
}

TEST_CASE("isclose tells large integers apart, and refuses bad tolerances") {
  const Tensor x = Tensor::from<std::int64_t>({std::int64_t{1} << 62});
  CHECK(!allclose(x, x + 1, {.rtol = 0, .atol = 0.5}));
  CHECK(allclose(x, x + 1, {.rtol = 0, .atol = 1}));
  CHECK(allclose(Tensor(), 1));
  CHECK(MESSAGE_OF(allclose(x, x, {.rtol = -1, .atol = 0.5})) ==
        "allclose: tolerances must be 0 or more, but rtol is -1 and atol is 0.5");
}

TEST_CASE("options may be left out before an output") {
  const Tensor x = Tensor::from<double>({-100, 50});
  CHECK(clip(x, {.max = 6}).to_vector<double>() == Doubles{-100, 6});
  CHECK(clip(x, 0, 6).to_vector<double>() == Doubles{0, 6});
  CHECK(isclose(x, 50, into(x.clone())).to_vector<double>() == Doubles{0, 1});
  CHECK(gelu(x, into(x.clone())).to_vector<double>() == Doubles{0, 50});
  CHECK(leaky_relu(x, into(x)).to_vector<double>() == Doubles{-1, 50});
}

}  // namespace
}  // namespace tenon::test
