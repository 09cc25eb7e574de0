// Softmax and the normalisation layers.
#include "tenon/ops/normalisation.hpp"

#include "core/fail.hpp"
#include "kernels/norm/normalise.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "reference/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

/// The inputs of a layer: `x`, then the parameters that are given.
class Layer {
 public:
  Layer(Op op, const Tensor& x) : op_(op), dtype_(x.dtype()), inputs_{x} {}

  std::string_view name() const { return to_string(op_); }

  std::int64_t channels() const {
    if (x().rank() < 2) {
      reject("{}: the input must be [batch, channels, spatial...], not {}", name(), describe(x()));
    }
    return x().size(1);
  }

  void add_broadcast(std::string_view role, const std::optional<Tensor>& parameter) {
    if (!parameter) return;
    check_broadcasts_to(name(), role, *parameter, x().shape());
    add(*parameter);
  }

  void add_per_channel(std::string_view role, const std::optional<Tensor>& parameter) {
    if (!parameter) return;
    if (parameter->shape() != Shape{channels()}) {
      reject("{}: {} must have the shape [{}] for the channels of {}, not {}", name(), role,
             channels(), describe(x()), parameter->shape());
    }
    add(*parameter);
  }

  Tensor run(const Output& out, Prepare prepare, Reference routine) const {
    return dispatch({.name = name(),
                     .row = supported_row(name(), op_, dtype_),
                     .inputs = inputs_,
                     .shape = x().shape(),
                     .order = inherited_order({&x(), 1}, x().shape()),
                     .works_in_place = true},
                    out, prepare, routine);
  }

 private:
  const Tensor& x() const { return inputs_[0]; }

  void add(const Tensor& parameter) {
    dtype_ = common_dtype(name(), dtype_, parameter.dtype());
    inputs_.push_back(parameter);
  }

  Op op_;
  DType dtype_;
  std::vector<Tensor> inputs_;
};

/// The weight and the bias are the last of the inputs, where they are set.
kernels::Normalisation operands_of(std::span<const Layout> inputs, const AxisSet& axes,
                                   const NormOptions& options) {
  kernels::Normalisation operands{.x = inputs[0], .axes = axes, .epsilon = options.epsilon};
  if (options.weight) operands.weight = inputs[inputs.size() - (options.bias ? 2 : 1)];
  if (options.bias) operands.bias = inputs.back();
  return operands;
}

reference::Normalisation layer_of(Op op, reference::Sources inputs, const NormOptions& options) {
  reference::Normalisation layer{op, options.epsilon};
  if (options.weight) layer.weight = inputs[inputs.size() - (options.bias ? 2 : 1)];
  if (options.bias) layer.bias = inputs.back();
  return layer;
}

/// The inputs, with each parameter broadcast from the channels to the shape of the images.
std::vector<Layout> spread_over_images(std::span<const Layout> inputs) {
  std::vector<Layout> layouts(inputs.begin(), inputs.end());
  for (Layout& parameter : std::span(layouts).subspan(1)) {
    while (parameter.rank() + 1 < inputs[0].rank()) parameter.append_axis(1, 0);
    parameter = parameter.broadcast_to(inputs[0].shape);
  }
  return layouts;
}

AxisSet all_but_channels() {
  return AxisSet().set().reset(1);
}

Tensor normalise(Op op, const Tensor& x, const Axes& axes, const NormOptions& options,
                 const Output& out) {
  Layer layer(op, x);
  const AxisSet chosen = axis_set(resolve_axes(layer.name(), axes, x.shape().size()));
  layer.add_broadcast("the weight", options.weight);
  layer.add_broadcast("the bias", options.bias);
  return layer.run(
      out,
      [&](const Signature& signature) {
        return kernels::prepare_normalisation(
            signature.row, operands_of(signature.inputs, chosen, options), signature.output);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::normalise(layer_of(op, sources, options), sources[0],
                             axes_in(chosen, x.shape().size()), result);
      });
}

}  // namespace

Tensor softmax(const Tensor& x, const Axes& axes, const Output& out) {
  return normalise(Op::Softmax, x, axes, {}, out);
}

Tensor log_softmax(const Tensor& x, const Axes& axes, const Output& out) {
  return normalise(Op::LogSoftmax, x, axes, {}, out);
}

Tensor layer_norm(const Tensor& x, const Axes& axes, const NormOptions& options,
                  const Output& out) {
  return normalise(Op::LayerNorm, x, axes, options, out);
}

Tensor rms_norm(const Tensor& x, const Axes& axes, const NormOptions& options, const Output& out) {
  return normalise(Op::RmsNorm, x, axes, options, out);
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const NormOptions& options,
                  const Output& out) {
  Layer layer(Op::GroupNorm, x);
  const std::int64_t channels = layer.channels();
  if (groups < 1 || channels % groups != 0) {
    reject("group_norm: cannot cut the {} channels of {} into {} groups", channels, describe(x),
           groups);
  }
  if (x.rank() == max_rank) {
    fail(ErrorCode::LimitExceeded, "group_norm: rank {} leaves no axis for the groups", max_rank);
  }
  layer.add_per_channel("the weight", options.weight);
  layer.add_per_channel("the bias", options.bias);
  return layer.run(
      out,
      [&](const Signature& signature) {
        const std::vector<Layout> inputs = spread_over_images(signature.inputs);
        return kernels::prepare_group_norm(signature.row,
                                           operands_of(inputs, all_but_channels(), options), groups,
                                           signature.output);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::group_norm(layer_of(Op::GroupNorm, sources, options), sources[0], groups,
                              result);
      });
}

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const NormOptions& options, const Output& out) {
  Layer layer(Op::BatchNorm, x);
  layer.add_per_channel("the mean", mean);
  layer.add_per_channel("the variance", variance);
  layer.add_per_channel("the weight", options.weight);
  layer.add_per_channel("the bias", options.bias);
  return layer.run(
      out,
      [&](const Signature& signature) {
        const std::vector<Layout> inputs = spread_over_images(signature.inputs);
        return kernels::prepare_batch_norm(
            signature.row, operands_of(inputs, all_but_channels(), options),
            {.mean = inputs[1], .variance = inputs[2]}, signature.output);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::batch_norm(layer_of(Op::BatchNorm, sources, options), sources[0], sources[1],
                              sources[2], result);
      });
}

}  // namespace tenon
