// Attention on keys that share a large part.
#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/ops/attention.hpp"
#include "tenon/ops/elementwise.hpp"

#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

double error_of(const Tensor& query, const Tensor& key, const Tensor& value,
                const AttentionOptions& options = {}) {
  const Tensor exact = attention(query.to(DType::F64), key, value, options);
  return max(abs(sub(attention(query, key, value, options), exact))).item<double>();
}

TEST_CASE("what the keys share does not cost attention its accuracy") {
  Random random(6);
  const auto draw = [&](const Shape& shape) {
    return sin(random.array(DType::F32, shape).tensor());
  };
  const Tensor query = draw({2, 9, 40});
  const Tensor key = add(draw({2, 300, 40}), mul(draw({2, 1, 40}), 1e4));
  const Tensor value = draw({2, 300, 8});
  const Tensor is_seen = greater(arange(300), 19);
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    CHECK(error_of(query, key, value) < 2e-6);
    for (const float hidden :
         {1e30F, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
      const Tensor padded = where(is_seen.unsqueeze(-1), draw({2, 300, 40}), hidden);
      CHECK(error_of(query, padded, value, {.mask = is_seen}) < 2e-6);
    }
  });
}

}  // namespace
}  // namespace tenon::test
