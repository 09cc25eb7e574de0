// Scalar references for softmax and normalisation.
#include "tenon/ops/normalisation.hpp"

#include <cmath>

#include "support/lanes.hpp"
#include "support/probe.hpp"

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

Lane over_root_mean_square(const Lane& lane) {
  Real mean_square = 0;
  for (const Number value : lane) mean_square += std::norm(value) / static_cast<Real>(lane.size());
  Lane result;
  for (const Number value : lane) result.push_back(value / std::sqrt(mean_square + epsilon));
  return result;
}

/// Which of a trial's second and third inputs serve as its weight and its bias.
struct Affine {
  explicit Affine(Random& random) : has_weight(random.coin()), has_bias(random.coin()) {}

  NormOptions options(const Tensors& x) const {
    NormOptions options{.epsilon = epsilon};
    if (has_weight) options.weight = x[1];
    if (has_bias) options.bias = x[2];
    return options;
  }

  Expected applied(const Array& plain, const Array& weight, const Array& bias) const {
    const auto element = [&](const Index& at) {
      return (plain.at(at) * (has_weight ? weight.at(at) : 1)) + (has_bias ? bias.at(at) : 0);
    };
    return {Array::generate(plain.dtype, plain.shape, element), {8, 8}};
  }

  bool has_weight;
  bool has_bias;
};

template <auto function, auto normalised>
Trial axes_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = some_axes(std::ssize(shape), random);
  const Affine affine(random);
  return {{random.array(dtype, shape), random.array(dtype, random.broadcastable_to(shape)),
           random.array(dtype, random.broadcastable_to(shape))},
          [=](const Tensors& x, const Output& out) {
            return function(x[0], axes, affine.options(x), out);
          },
          [=](const Arrays& x) {
            return affine.applied(Lanes(x[0], axes).map(normalised), x[1], x[2]);
          }};
}

/// One value for each channel, shaped to broadcast over the images.
Array per_channel(Array parameter, const Shape& images) {
  while (parameter.shape.size() + 1 < images.size()) parameter.shape.push_back(1);
  return parameter;
}

Trial group_norm_trial(DType dtype, Random& random) {
  const Shape shape = random.shape(random.integer(2, 5));
  int64_t groups = random.integer(1, shape[1]);
  while (shape[1] % groups != 0) --groups;
  const Affine affine(random);
  return {{random.array(dtype, shape), random.array(dtype, {shape[1]}),
           random.array(dtype, {shape[1]})},
          [=](const Tensors& x, const Output& out) {
            return group_norm(x[0], groups, affine.options(x), out);
          },
          [=](const Arrays& x) {
            const int64_t rows = shape[0] * groups;
            const Array grouped{dtype, {rows, shape.numel() / rows}, x[0].values};
            const Array plain{dtype, shape, Lanes(grouped, {1}).map(standardised).values};
            return affine.applied(plain, per_channel(x[1], shape), per_channel(x[2], shape));
          },
          // With the channels last, four f64 for each channel of each image, in whole cache lines.
          static_cast<std::size_t>(shape[0] * 4 * ((8 * shape[1]) + 64))};
}

Trial batch_norm_trial(DType dtype, Random& random) {
  const Shape shape = random.shape(random.integer(2, 4));
  const Shape channels{shape[1]};
  const Affine affine(random);
  return {{random.array(dtype, shape), random.array(dtype, channels), random.array(dtype, channels),
           random.array(dtype, channels), random.array(dtype, channels, {.low = 0})},
          [=](const Tensors& x, const Output& out) {
            return batch_norm(x[0], x[3], x[4], affine.options(x), out);
          },
          [=](const Arrays& x) {
            const Array plain = Array::generate(dtype, shape, [&](const Index& at) {
              return (x[0].at(at) - x[3].at({at[1]})) /
                     std::sqrt(x[4].at({at[1]}).real() + epsilon);
            });
            return affine.applied(plain, per_channel(x[1], shape), per_channel(x[2], shape));
          }};
}

const ProbeList list({
    {Op::Softmax, "softmax", softmax_trial<false>},
    {Op::LogSoftmax, "log_softmax", softmax_trial<true>},
    {Op::LayerNorm, "layer_norm", axes_trial<layer_norm, standardised>},
    {Op::RmsNorm, "rms_norm", axes_trial<rms_norm, over_root_mean_square>},
    {Op::GroupNorm, "group_norm", group_norm_trial},
    {Op::BatchNorm, "batch_norm", batch_norm_trial},
});

}  // namespace
}  // namespace tenon::test
