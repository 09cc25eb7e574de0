// Probes of softmax and normalisation.
#include "tenon/ops/normalisation.hpp"

#include "reference/reduction.hpp"
#include "support/probe.hpp"

namespace tenon::test {
namespace {

constexpr double epsilon = 0.25;

template <Op op, Tensor (*function)(const Tensor&, const Axes&, const Output&)>
Trial softmax_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = random.axes(std::ssize(shape));
  return {{random.array(dtype, shape)},
          [=](const Tensors& x, const Output& out) { return function(x[0], axes, out); },
          [=](const Arrays& x) -> Expected {
            const auto routine = [&](Sink out) {
              reference::normalise({op}, x[0].source(), axes, out);
            };
            return {Array::computed(dtype, shape, routine), {24, op == Op::LogSoftmax ? 1 : 0}};
          }};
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

  reference::Normalisation layer(Op op, const Arrays& x) const {
    reference::Normalisation layer{op, epsilon};
    if (has_weight) layer.weight = x[1].source();
    if (has_bias) layer.bias = x[2].source();
    return layer;
  }

  bool has_weight;
  bool has_bias;
};

Expected like(const Array& x, const std::function<void(Sink)>& routine) {
  return {Array::computed(x.dtype, x.shape, routine), {8, 8}};
}

template <Op op, Tensor (*function)(const Tensor&, const Axes&, const NormOptions&, const Output&)>
Trial axes_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = random.axes(std::ssize(shape));
  const Affine affine(random);
  return {{random.array(dtype, shape), random.array(dtype, random.broadcastable_to(shape)),
           random.array(dtype, random.broadcastable_to(shape))},
          [=](const Tensors& x, const Output& out) {
            return function(x[0], axes, affine.options(x), out);
          },
          [=](const Arrays& x) {
            return like(x[0], [&](Sink out) {
              reference::normalise(affine.layer(op, x), x[0].source(), axes, out);
            });
          }};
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
            return like(x[0], [&](Sink out) {
              reference::group_norm(affine.layer(Op::GroupNorm, x), x[0].source(), groups, out);
            });
          }};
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
            return like(x[0], [&](Sink out) {
              reference::batch_norm(affine.layer(Op::BatchNorm, x), x[0].source(), x[3].source(),
                                    x[4].source(), out);
            });
          }};
}

const ProbeList normalisation_probes({
    {Op::Softmax, "softmax", softmax_trial<Op::Softmax, softmax>},
    {Op::LogSoftmax, "log_softmax", softmax_trial<Op::LogSoftmax, log_softmax>},
    {Op::LayerNorm, "layer_norm", axes_trial<Op::LayerNorm, layer_norm>},
    {Op::RmsNorm, "rms_norm", axes_trial<Op::RmsNorm, rms_norm>},
    {Op::GroupNorm, "group_norm", group_norm_trial},
    {Op::BatchNorm, "batch_norm", batch_norm_trial},
});

}  // namespace
}  // namespace tenon::test
