#include <catch2/catch_test_macros.hpp>
#include <random>

#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

TEST_CASE(
    "joining the pieces of a tensor gives it back, over many bands and in any order of axes") {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    CAPTURE(seed);
    std::minstd_rand generator(seed);
    const auto below = [&](std::int64_t end) {
      return static_cast<std::int64_t>(generator() % end);
    };
    const Shape shape{1 + below(3), 1 + below(400), 1 + below(70)};
    const Axes order = seed % 2 == 0 ? Axes{0, 1, 2} : Axes{0, 2, 1};
    const Tensor whole = arange(shape.numel()).to(DType::I32).reshape(shape).permute(order);
    const std::int64_t axis = below(3);
    const std::int64_t cut = below(whole.size(axis) + 1);
    std::vector<Tensor> parts = split(whole, IntList{below(cut + 1), cut}, axis);
    parts[1] = parts[1].permute(order).clone().permute(order);
    const Tensor joined = zeros(shape, DType::I32).permute(order);
    concat(parts, axis, into(joined));
    const bool agrees = joined.to_vector<int>() == whole.to_vector<int>();
    CHECK(agrees);
  }
}

}  // namespace
}  // namespace tenon::test
