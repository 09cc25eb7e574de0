// Attention for a few queries on a long cache, as in decoding.
#include <catch2/catch_test_macros.hpp>

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/ops/attention.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

TEST_CASE("a few queries read a cache of any narrow float, with heads of any size") {
  Random random(8);
  for (const DType dtype : {DType::F32, DType::F16, DType::BF16}) {
    for (const std::int64_t features : {3, 64, 85}) {
      const auto draw = [&](const Shape& shape) {
        return sin(random.array(DType::F32, shape).tensor()).to(dtype);
      };
      const Tensor query = draw({6, 1, features}).to(DType::F32);
      const Tensor key = draw({2, 515, features});
      const Tensor value = draw({2, 515, features});
      const Tensor exact = attention(query.to(DType::F64), key, value);
      for_each_target([&](const std::string& target) {
        CAPTURE(target, dtype, features);
        CHECK(max(abs(sub(attention(query, key, value), exact))).item<double>() < 1e-6);
      });
    }
  }
}

}  // namespace
}  // namespace tenon::test
