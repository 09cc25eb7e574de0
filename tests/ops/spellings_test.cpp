// Spellings that the Python package does not call, against those that it does.
#include <catch2/catch_test_macros.hpp>

#include "support/random.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::test {
namespace {

TEST_CASE("concatenate is concat, and astype is Tensor::to") {
  Random random(1);
  const Tensor x = random.view_of(random.array(DType::F32, {3, 1, 4}));
  for (int64_t axis = -3; axis < 3; ++axis)
    CHECK(same_bits(concatenate({x, x.flip({0})}, axis), concat({x, x.flip({0})}, axis)));
  CHECK(same_bits(astype(x, DType::I16), x.to(DType::I16)));
}

TEST_CASE("an omitted bound of a slice is the farthest one in its direction") {
  Random random(2);
  const Tensor x = random.view_of(random.array(DType::I16, {5}, {.high = 1000}));
  for (int64_t step = -7; step <= 7; ++step) {
    if (step == 0) continue;
    const int64_t first = step > 0 ? 0 : INT64_MAX;
    const int64_t end = step > 0 ? INT64_MAX : INT64_MIN;
    CAPTURE(step);
    CHECK(same_bits(x(Slice{.step = step}), x(Slice{first, end, step})));
    for (int64_t bound = -7; bound <= 7; ++bound) {
      CAPTURE(bound);
      CHECK(same_bits(x(Slice{.start = bound, .step = step}), x(Slice{bound, end, step})));
      CHECK(same_bits(x(Slice{.stop = bound, .step = step}), x(Slice{first, bound, step})));
    }
  }
}

}  // namespace
}  // namespace tenon::test
