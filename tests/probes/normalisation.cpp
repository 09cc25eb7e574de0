// Scalar references for softmax and normalisation.
#include <cmath>

#include "support/lanes.hpp"
#include "support/probe.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::test {
namespace {

template <bool is_logarithm>
Lane softmax_of(const Lane& lane) {
  Real total = 0;
  for (const Number value : lane) total += std::exp(value.real());
  Lane result;
  for (const Number value : lane) {
    result.emplace_back(is_logarithm ? value.real() - std::log(total)
                                     : std::exp(value.real()) / total);
  }
  return result;
}

template <bool is_logarithm>
Trial softmax_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = some_axes(std::ssize(shape), random);
  return {{random.array(dtype, shape)},
          [=](const Tensors& x, const Output& out) {
            return (is_logarithm ? log_softmax : softmax)(x[0], axes, out);
          },
          [=](const Arrays& x) -> Expected {
            return {Lanes(x[0], axes).map(softmax_of<is_logarithm>), {24, is_logarithm ? 1 : 0}};
          }};
}

constexpr double epsilon = 0.25;

Lane standardised(const Lane& lane) {
  const auto count = static_cast<Real>(lane.size());
  Real mean = 0;
  Real variance = 0;
  for (const Number value : lane) mean += value.real() / count;
  for (const Number value : lane) variance += std::norm(value - mean) / count;
  Lane result;
  for (const Number value : lane) result.push_back((value - mean) / std::sqrt(variance + epsilon));
  return result;
}

Trial layer_norm_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = some_axes(std::ssize(shape), random);
  const bool has_weight = random.coin();
  const bool has_bias = random.coin();
  return {{random.array(dtype, shape), random.array(dtype, random.broadcastable_to(shape)),
           random.array(dtype, random.broadcastable_to(shape))},
          [=](const Tensors& x, const Output& out) {
            NormOptions options{.epsilon = epsilon};
            if (has_weight) options.weight = x[1];
            if (has_bias) options.bias = x[2];
            return layer_norm(x[0], axes, options, out);
          },
          [=](const Arrays& x) -> Expected {
            const Array plain = Lanes(x[0], axes).map(standardised);
            const auto element = [&](const Index& at) {
              return (plain.at(at) * (has_weight ? x[1].at(at) : 1)) + (has_bias ? x[2].at(at) : 0);
            };
            return {Array::generate(dtype, shape, element), {8, 8}};
          }};
}

const ProbeList list({
    {Op::Softmax, "softmax", softmax_trial<false>},
    {Op::LogSoftmax, "log_softmax", softmax_trial<true>},
    {Op::LayerNorm, "layer_norm", layer_norm_trial},
});

}  // namespace
}  // namespace tenon::test
