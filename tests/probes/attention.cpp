// The scalar reference for attention.
#include "tenon/ops/attention.hpp"

#include <algorithm>
#include <cmath>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

/// `at` is the batch, the head, the query and the key. `x` is the query, key, value and any mask.
Real score_of(const Arrays& x, const AttentionOptions& options, const Index& at) {
  if (options.causal && at[3] > at[2] + options.causal_offset) return -HUGE_VALL;
  const int64_t key_head = at[1] / (x[0].shape[1] / x[1].shape[1]);
  const int64_t features = x[0].shape[3];
  Real score = 0;
  for (int64_t feature = 0; feature < features; ++feature) {
    score += x[0].at({at[0], at[1], at[2], feature}).real() *
             x[1].at({at[0], key_head, at[3], feature}).real();
  }
  score *= options.scale.value_or(1 / std::sqrt(features));
  if (options.softcap != 0) score = options.softcap * std::tanh(score / options.softcap);
  if (x.size() == 3) return score;
  if (!is_bool(x[3].dtype)) return score + x[3].at(at).real();
  return x[3].at(at).real() != 0 ? score : -HUGE_VALL;
}

Expected reference(const Arrays& x, const AttentionOptions& options) {
  Shape shape = x[0].shape;
  shape[3] = x[1].shape[2];
  const Array weights = Array::generate(
      x[0].dtype, shape, [&](const Index& at) { return std::exp(score_of(x, options, at)); });
  const auto element = [&](const Index& at) {
    const int64_t key_head = at[1] / (x[0].shape[1] / x[1].shape[1]);
    Real sum = 0;
    Real total = 0;
    for (int64_t key = 0; key < weights.shape[3]; ++key) {
      const Real weight = weights.at({at[0], at[1], at[2], key}).real();
      sum += weight * x[2].at({at[0], key_head, key, at[3]}).real();
      total += weight;
    }
    return total == 0 ? 0 : sum / total;
  };
  shape[3] = x[2].shape[3];
  return {Array::generate(x[0].dtype, shape, element), {16, 4}};
}

Trial attention_trial(DType dtype, Random& random) {
  const bool is_large = random.elements() > 10000;
  const int64_t batch = random.integer(1, 2);
  const int64_t key_heads = is_large ? 1 : random.integer(1, 2);
  const int64_t heads = key_heads * random.integer(1, 2);
  const int64_t queries = is_large ? 100 : random.integer(1, 5);
  const int64_t keys = is_large ? 270 : random.integer(1, 20);
  const int64_t features = random.integer(1, is_large ? 3 : 18);
  const int64_t shared_batch = random.coin() ? batch : 1;
  const Domain small{.low = -1, .high = 1};
  Arrays inputs{random.array(dtype, {batch, heads, queries, features}, small),
                random.array(dtype, {shared_batch, key_heads, keys, features}, small),
                random.array(dtype, {shared_batch, key_heads, keys, random.integer(2, 3)})};
  if (random.integer(0, 2) != 0) {
    inputs.push_back(random.array(random.coin() ? DType::Bool : dtype,
                                  random.broadcastable_to({batch, heads, queries, keys})));
  }
  AttentionOptions options{.causal = random.coin(), .causal_offset = random.integer(-2, keys)};
  if (random.coin()) options.scale = 0.75;
  if (random.coin()) options.softcap = 1.5;
  const auto call = [=](const Tensors& x, const Output& out) {
    AttentionOptions masked = options;
    if (x.size() == 4) masked.mask = x[3];
    return attention(x[0], x[1], x[2], masked, out);
  };
  return {inputs, call, [=](const Arrays& x) { return reference(x, options); }};
}

const ProbeList attention_probes({{Op::Attention, "attention", attention_trial}});

}  // namespace
}  // namespace tenon::test
