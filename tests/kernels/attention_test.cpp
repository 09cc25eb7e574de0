// Attention for a few queries and for many, on every target.
#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/ops/attention.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/normalisation.hpp"
#include "tenon/ops/ranges.hpp"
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

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor by_formula(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias) {
  const Tensor products = matmul(query.to(DType::F64), key.permute({0, 2, 1}));
  return matmul(softmax(add(mul(products, 0.25), bias), -1), value);
}

TEST_CASE("many queries give the formula's result, across panels, blocks and masks") {
  struct Sizes {
    std::int64_t queries, keys, features, value_features;
  };
  Random random(9);
  const auto draw = [&](const Shape& shape) {
    return sin(random.array(DType::F32, shape).tensor());
  };
  for (const auto& [queries, keys, features, value_features] : {Sizes{9, 9, 32, 32},
                                                                {49, 49, 15, 15},
                                                                {67, 530, 64, 70},
                                                                {270, 300, 8, 3},
                                                                {20, 21, 260, 520}}) {
    const Tensor query = draw({2, queries, features});
    const Tensor key = draw({2, keys, features});
    const Tensor value = draw({2, keys, value_features});
    const Tensor is_past =
        less_equal(arange(keys), add(arange(queries).unsqueeze(1), keys - queries));
    const Tensor is_text = less(arange(keys), keys / 3);
    const Tensor position_bias = mul(draw({2, queries, keys}), 4);
    const auto hiding = [](const Tensor& is_seen) { return where(is_seen, 0.0, -infinity); };
    const std::vector<std::pair<AttentionOptions, Tensor>> cases{
        {{}, zeros({})},
        {{.mask = position_bias}, position_bias},
        {{.mask = is_text}, hiding(is_text)},
        {{.mask = is_past}, hiding(is_past)},
        {{.causal = true, .causal_offset = keys - queries}, hiding(is_past)}};
    for (const auto& [given, bias] : cases) {
      AttentionOptions options = given;
      options.scale = 0.25;
      const Tensor exact = by_formula(query, key, value, bias);
      for_each_target([&](const std::string& target) {
        CAPTURE(target, exact.shape(), bias.shape());
        CHECK(max(abs(sub(attention(query, key, value, options), exact))).item<double>() < 4e-6);
      });
    }
  }
}

}  // namespace
}  // namespace tenon::test
