// Elementwise steps spread an operand that repeats over a tile once, and must know when it changes.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "ops/elementwise/expression.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;

/// Whole numbers, with some of the axes of `shape` cut to one element.
Tensor operand_for(Shape shape, std::minstd_rand& generator) {
  for (std::int64_t& size : shape) {
    if (generator() % 2 == 0) size = 1;
  }
  Floats values(shape.numel());
  for (float& value : values) value = static_cast<float>(generator() % 100);
  return Tensor::from(values, shape);
}

TEST_CASE("a formula is right however its operands repeat") {
  constexpr std::array<std::int64_t, 10> row_lengths{1, 3, 16, 24, 72, 255, 300, 1100, 2500, 4100};
  const int usual_threads = threads();
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::minstd_rand generator(seed);
    const std::int64_t length = row_lengths[seed % row_lengths.size()];
    const auto rows = static_cast<std::int64_t>(1 + (generator() % (12000 / length)));
    const Shape shape{3, rows, length};
    const Tensor x = arange(shape.numel()).to(DType::F32).reshape(shape);
    const Tensor scale = operand_for(shape, generator);
    const Tensor shift = operand_for(shape, generator);
    CAPTURE(seed, to_string(shape), to_string(scale.shape()), to_string(shift.shape()));
    const Floats scales = scale.broadcast_to(shape).to_vector<float>();
    Floats expected = shift.broadcast_to(shape).to_vector<float>();
    for (std::size_t index = 0; index < expected.size(); ++index) {
      const float sum = static_cast<float>(index) + expected[index];
      expected[index] = (sum * scales[index]) - sum + expected[index];
    }
    set_threads(1 + static_cast<int>(generator() % 3));
    const detail::Expression offset(shift);
    const detail::Expression sum = detail::Expression(x) + offset;
    ((sum * detail::Expression(scale)) - sum + offset).evaluate_into(x);
    const bool agrees = x.to_vector<float>() == expected;
    CHECK(agrees);
  }
  set_threads(usual_threads);
}

}  // namespace
}  // namespace tenon::test
