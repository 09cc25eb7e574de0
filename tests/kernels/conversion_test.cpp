#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/expected.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::test {
namespace {

/// Every code of a narrow dtype. For the others, the limits of each dtype and the points where one
/// rounds the other way, each with its closest neighbours.
Array hard_values(DType dtype) {
  if (info(dtype).bits <= 8) {
    return Array::generate(dtype, {1 << info(dtype).bits},
                           [&](const Index& code) { return read_element(code.data(), 0, dtype); });
  }
  std::vector<Real> centres{0, 448, 464, 57344, 61440, 65504, 65520, HUGE_VALL, std::nanl("")};
  for (const int exponent :
       {-150, -149, -134, -133, -127, -126, -25, -24, -17, -16, -14, -10, -9, -7, -2, -1,  0,  1,
        2,    3,    7,    8,    15,   16,   24,  30,  31,  32,  53,  54,  62, 63, 64, 127, 128}) {
    for (const int bit : {1, 2, 3, 4, 8, 11, 24, 53, 100}) {
      centres.push_back(std::ldexp(1 + std::ldexp(1.0L, -bit), exponent));
      centres.push_back(std::ldexp(2 - std::ldexp(1.0L, -bit), exponent));
    }
  }
  Array array{dtype, {}, {}};
  for (const Real centre : centres) {
    const Real step = is_float(real_dtype(dtype)) ? unit_in_last_place(centre, dtype) : 1;
    for (const Real value : {centre - step, centre, centre + step}) {
      array.values.push_back(converted({value, 1}, DType::C128, dtype));
      array.values.push_back(converted({-value, 0}, DType::C128, dtype));
    }
  }
  array.shape = {std::ssize(array.values)};
  return array;
}

TEST_CASE("conversion between every pair of dtypes rounds once, wraps or saturates") {
  for (const DTypeInfo& from : dtype_infos) {
    const Array source = hard_values(from.dtype);
    const Tensor tensor = source.tensor();
    for (const DTypeInfo& to : dtype_infos) {
      Expected expected{source};
      for (Number& value : expected.exact.values) value = converted(value, from.dtype, to.dtype);
      for_each_target([&](const std::string& target) {
        CAPTURE(target, from.name, to.name);
        CHECK(expected.mismatch(tensor.to(to.dtype)) == "");
      });
    }
  }
}

TEST_CASE("single halves convert as tensors of them do") {
  for (const Number value : hard_values(DType::F64).values) {
    const auto wide = static_cast<double>(value.real());
    CAPTURE(wide);
    CHECK(
        is_accurate(static_cast<float>(Float16(wide)), rounded(wide, DType::F16), DType::F16, {}));
    CHECK(is_accurate(static_cast<float>(BFloat16(wide)), rounded(wide, DType::BF16), DType::BF16,
                      {}));
  }
}

TEST_CASE("moving data keeps every bit") {
  for (const DType dtype :
       {DType::F16, DType::BF16, DType::F32, DType::F64, DType::C128, DType::F8E5M2}) {
    // Signalling NaNs, NaNs with payloads and negative zeros, in every width.
    std::vector<std::uint16_t> words(8 * 40 * 33);
    Random random(5);
    for (std::uint16_t& word : words)
      word = std::array{0x7c01, 0x7f81, 0xfff1, 0x8000, 0x0000, 0x0001}[random.integer(0, 5)];
    const Tensor x = Tensor::borrow(dtype, words.data(), {40, 33});
    for_each_target([&](const std::string& target) {
      CAPTURE(target, dtype);
      CHECK(same_bits(x.transpose().clone(), x.transpose()));
      CHECK(same_bits(concat({x.slice(1, {.stop = 7}), x.slice(1, {.start = 7})}, 1), x));
      CHECK(same_bits(take(x, Tensor::from<int>({3}, {}), 1), x.select(1, 3)));
      if (dtype != DType::F8E5M2) CHECK(same_bits(where(ones({}, DType::Bool), x, 0), x));
    });
  }
}

}  // namespace
}  // namespace tenon::test
