// Softmax and normalisation.
#include "tenon/ops/normalisation.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// Before opset 13, Softmax and its kin flatten the axes from `axis` on.
NormalisedAxes softmax_axes(const NodePlan& node) {
  const bool flattens = node.opset() < 13;
  return {node.integer("axis", flattens ? 1 : -1), flattens};
}

/// A layer whose inputs may have different float dtypes computes in the one that holds them all, so
/// a result in any other takes a copy. Returns a function that gives the output for an input.
auto plan_mixed_layer(NodePlan& node, Op op, DType result, std::size_t input_count) {
  DType common = result;
  for (std::size_t input = 0; input < input_count; ++input)
    common = detail::common_dtype(to_string(op), common, node.dtype(input));
  node.widens(result, common);
  node.uses(op, common);
  return [result, common](const Tensor& x) {
    return result == common ? Output() : into(empty(x.shape(), result));
  };
}

void expect_floats(const NodePlan& node) {
  for (std::size_t input = 0; input < node.input_count(); ++input) {
    if (dtypes::floats.contains(node.dtype(input))) continue;
    malformed("its input {} must hold floats, not {}", input, node.dtype(input));
  }
}

double epsilon_of(const NodePlan& node) {
  return node.real("epsilon", 1e-5F);
}

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// In f32 at least, and with the axes kept.
Moments moments_of(const Tensor& x, const Axes& axes) {
  const DType wide = working_dtype(x.dtype());
  return {mean(x, axes, {.keepdims = true, .dtype = wide}),
          var(x, axes, {.keepdims = true, .dtype = wide})};
}

template <Op op, Tensor (*function)(const Tensor&, const Axes&, const Output&)>
OpKernel plan_softmax(NodePlan& node) {
  const NormalisedAxes axes = softmax_axes(node);
  axes.gives(node, node.uses(op, node.dtype(0)));
  return single(
      [axes](const Inputs& inputs) { return function(inputs[0], axes.of(inputs[0]), {}); });
}

/// 1 at the first greatest element over the axes, and 0 elsewhere.
Tensor hardmax(const Tensor& x, const Axes& axes) {
  if (x.numel() == 0) return x;
  Shape searched = std::vector<std::int64_t>(x.rank(), 1);
  for (const std::int64_t axis : axes.list()) searched[axis] = x.size(axis);
  const Tensor positions = arange(searched.numel()).reshape(searched);
  return equal(positions, argmax(x, axes, {.keepdims = true})).to(x.dtype());
}

OpKernel plan_hardmax(NodePlan& node) {
  const NormalisedAxes axes = softmax_axes(node);
  node.uses(Op::Argmax, node.dtype(0));
  axes.gives(node, node.dtype(0));
  return axes.tiled_around(
      single([axes](const Inputs& inputs) { return hardmax(inputs[0], axes.of(inputs[0])); }));
}

OpKernel plan_layer_norm(NodePlan& node) {
  const NormalisedAxes normalised{node.integer("axis", -1)};
  normalised.gives(node, node.uses(Op::LayerNorm, node.shared_dtype()));
  // The mean, and the inverse of the deviation.
  gives_statistic(node, normalised.first);
  const DType stash = gives_statistic(node, normalised.first);
  const double epsilon = epsilon_of(node);
  const bool gives_statistics = node.has_output(1) || node.has_output(2);
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Axes axes = normalised.of(inputs[0]);
    outputs[0] = layer_norm(inputs[0], axes, {inputs[1], inputs.optional(2), epsilon});
    if (!gives_statistics) return;
    const Moments moments = moments_of(inputs[0], axes);
    outputs[1] = moments.mean.to(stash);
    outputs[2] = rsqrt(add(moments.variance, epsilon)).to(stash);
  };
}

/// Its result has the dtype of its scale.
OpKernel plan_rms_norm(NodePlan& node) {
  expect_floats(node);
  const auto output_for = plan_mixed_layer(node, Op::RmsNorm, node.dtype(1), 2);
  const NormalisedAxes axes{node.integer("axis", -1)};
  axes.gives(node, node.dtype(1));
  return single([=, epsilon = epsilon_of(node)](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    return rms_norm(x, axes.of(x), {.weight = inputs[1], .epsilon = epsilon}, output_for(x));
  });
}

OpKernel plan_group_norm(NodePlan& node) {
  node.gives_like(node.uses(Op::GroupNorm, node.shared_dtype()), 0);
  const auto groups = node.required<std::int64_t>("num_groups");
  if (groups < 1) malformed("num_groups must be positive, not {}", groups);
  const bool scales_groups = node.opset() < 21;
  return single([=, epsilon = epsilon_of(node)](const Inputs& inputs) {
    const auto by_channel = [&](const Tensor& parameter) {
      if (!scales_groups) return parameter;
      expect_shape("its scale and bias", parameter.shape(), {groups});
      return repeat(parameter, inputs[0].size(1) / groups);
    };
    return group_norm(inputs[0], groups, {by_channel(inputs[1]), by_channel(inputs[2]), epsilon});
  });
}

OpKernel plan_instance_norm(NodePlan& node) {
  node.gives_like(node.uses(Op::GroupNorm, node.shared_dtype()), 0);
  return single([epsilon = epsilon_of(node)](const Inputs& inputs) {
    const std::int64_t groups = std::max<std::int64_t>(inputs[0].size(1), 1);
    return group_norm(inputs[0], groups, {inputs[1], inputs[2], epsilon});
  });
}

/// The inputs of BatchNormalization as images, and vectors with an entry for each channel.
struct Batch {
  /// Unless it is spatial, each activation may have parameters of its own, and is then a channel.
  Batch(const Inputs& inputs, bool is_spatial) : x(inputs[0]) {
    if (x.rank() == 1) x = x.unsqueeze(1);
    if (!is_spatial && inputs[1].numel() != x.size(1)) {
      x = x.reshape({x.size(0), Shape(std::span(x.shape()).subspan(1)).numel()});
    }
    const auto parameter = [&](std::size_t input) {
      const Tensor vector = is_spatial ? inputs[input] : ravel(inputs[input]);
      if (vector.shape() == Shape{x.size(1)}) return vector;
      reject("its input {} must have the shape [{}], not {}", input, x.size(1), vector.shape());
    };
    scale = parameter(1);
    bias = parameter(2);
    given = {parameter(3), parameter(4)};
  }

  Tensor x;
  Tensor scale;
  Tensor bias;
  Moments given;
};

bool batch_norm_trains(const NodePlan& node) {
  if (node.opset() >= 14) return node.flag("training_mode");
  if (node.opset() < 7) return !node.flag("is_test");
  return node.has_output(1) || node.has_output(2) || node.has_output(3) || node.has_output(4);
}

/// The outputs after the first are the running mean and variance, and before opset 14 also those of
/// the batch.
OpKernel plan_batch_norm_training(NodePlan& node, bool is_spatial) {
  node.needs(also::f64);
  const auto output_for = plan_mixed_layer(node, Op::LayerNorm, node.dtype(0), 3);
  for (std::size_t pair = 0; pair < (node.opset() < 14 ? 2 : 1); ++pair) {
    for (const std::size_t input : {3, 4}) node.gives_like(node.dtype(input), input);
  }
  const double momentum = node.real("momentum", 0.9F);
  return [=, epsilon = epsilon_of(node)](const Inputs& inputs, std::span<Value> outputs) {
    const Batch batch(inputs, is_spatial);
    IntList axes = detail::axis_range(0, batch.x.rank());
    axes.erase(1);
    const NormOptions options{batch.scale.unsqueeze(axes), batch.bias.unsqueeze(axes), epsilon};
    outputs[0] = layer_norm(batch.x, axes, options, output_for(batch.x)).reshape(inputs[0].shape());
    const auto update = [&](std::size_t output, const Tensor& statistic) {
      const Tensor& running = inputs[output + 2];
      const Tensor current = statistic.reshape(running.shape());
      const Tensor kept = mul(running.to(DType::F64), momentum);
      outputs[output] = add(kept, mul(current, 1 - momentum)).to(running.dtype());
      if (output + 2 < outputs.size()) outputs[output + 2] = current.to(running.dtype());
    };
    const Moments moments = moments_of(batch.x, axes);
    update(1, moments.mean);
    update(2, moments.variance);
  };
}

/// A batch norm of f32 whose scales are worked out first. The mean is not joined to the bias,
/// where it would cancel.
Expression scaled_and_shifted(Arguments inputs, double epsilon) {
  const Shape& image = *inputs[0].shape();
  if (image.empty()) reject("its input must have an axis");
  Shape channels = std::vector<std::int64_t>(std::max<std::size_t>(image.size() - 1, 1), 1);
  if (image.size() > 1) channels[0] = image[1];
  for (std::size_t input = 1; input < inputs.size(); ++input) {
    const Shape& shape = *inputs[input].shape();
    if (shape != Shape{channels[0]})
      reject("its input {} must have the shape [{}], not {}", input, channels[0], shape);
  }
  const Expression root = Expression::of(Op::Sqrt, {inputs[4] + epsilon});
  const Tensor scale = (inputs[1] / root).evaluate(DType::F32);
  const auto per_channel = [&](const Expression& list) {
    return Expression(list.evaluate(DType::F32).reshape(channels));
  };
  return ((inputs[0] - per_channel(inputs[3])) * Expression(scale.reshape(channels))) +
         per_channel(inputs[2]);
}

OpKernel plan_batch_norm(NodePlan& node) {
  expect_floats(node);
  node.gives_like(node.dtype(0), 0);
  const bool is_spatial = node.flag("spatial", true);
  if (batch_norm_trains(node)) return plan_batch_norm_training(node, is_spatial);
  const auto output_for = plan_mixed_layer(node, Op::BatchNorm, node.dtype(0), 5);
  const double epsilon = epsilon_of(node);
  const auto is_f32 = [&](std::size_t input) { return node.dtype(input) == DType::F32; };
  if (is_spatial && std::ranges::all_of(std::array{0, 1, 2, 3, 4}, is_f32))
    joins_chains(node, [=](Arguments inputs) { return scaled_and_shifted(inputs, epsilon); });
  return single([=](const Inputs& inputs) {
    const auto [x, scale, bias, given] = Batch(inputs, is_spatial);
    return batch_norm(x, given.mean, given.variance, {scale, bias, epsilon}, output_for(x))
        .reshape(inputs[0].shape());
  });
}

/// The kernel of a formula of several steps, between which halves must not be rounded.
template <class Formula>
OpKernel widened(NodePlan& node, const Formula& formula) {
  const DType dtype = node.dtype(0);
  node.gives_like(dtype, 0);
  return single([=, wide = node.widens(dtype)](const Inputs& inputs) {
    return formula(widen(inputs[0], wide)).to(dtype);
  });
}

/// With zeros around its channels, which stay innermost if they are.
Tensor with_padded_channels(const Tensor& x, PadWidth width) {
  const std::int64_t axis = x.strides()[1] == 1 ? x.rank() - 1 : 1;
  std::vector<PadWidth> widths(x.rank());
  widths[axis] = width;
  return moveaxis(pad(moveaxis(x, 1, axis), widths), axis, 1);
}

/// For each element, the sum over the `size` channels around it.
Expression sum_of_neighbours(const Tensor& x, std::int64_t size) {
  // Up to this many terms, one pass adds shifted views faster than a reduction adds windows.
  constexpr std::int64_t most_views = 9;
  const std::int64_t channels = x.size(1);
  if (x.numel() == 0) return Expression(x);
  const PadWidth width{std::min((size - 1) / 2, channels - 1), std::min(size / 2, channels - 1)};
  const std::int64_t count = width.before + 1 + width.after;
  const Tensor windows = sliding_window_view(with_padded_channels(x, width), {count}, 1);
  if (count > most_views) return Expression(sum(windows, -1));
  Expression total(windows.select(-1, 0));
  for (std::int64_t index = 1; index < count; ++index)
    total = total + Expression(windows.select(-1, index));
  return total;
}

/// Nearly every model has the exponent 0.75, and square roots cost far less than a power.
Expression raised(const Expression& base, double exponent) {
  if (exponent != 0.75) return pow(base, exponent);
  const Expression root = Expression::of(Op::Sqrt, {base});
  return root * Expression::of(Op::Sqrt, {root});
}

OpKernel plan_local_response_norm(NodePlan& node) {
  const auto size = node.required<std::int64_t>("size");
  if (size < 1) malformed("size must be positive, not {}", size);
  const double scale = node.real("alpha", 1e-4F) / static_cast<double>(size);
  const double beta = node.real("beta", 0.75F);
  const double bias = node.real("bias", 1);
  const OpKernel kernel = widened(node, [=](const Tensor& x) {
    const Expression energy = (sum_of_neighbours(square(x), size) * scale) + bias;
    return (Expression(x) / raised(energy, beta)).evaluate(x.dtype());
  });
  return tiled(kernel, [](const Inputs& inputs) { return Tiling::around(inputs[0], 1, 2); });
}

OpKernel plan_lp_norm(NodePlan& node) {
  const std::int64_t order = node.integer("p", 2);
  if (order != 1 && order != 2) malformed("p must be 1 or 2, not {}", order);
  const VectorNormOptions options{.order = static_cast<double>(order), .keepdims = true};
  const std::int64_t axis = node.integer("axis", -1);
  const OpKernel kernel = widened(node, [options, axis](const Tensor& x) {
    const Tensor length = vector_norm(x, axis, options);
    return tenon::div(x, where(equal(length, 0), 1, length));
  });
  return NormalisedAxes{axis, false}.tiled_around(kernel);
}

OpKernel plan_mean_variance_norm(NodePlan& node) {
  const auto listed = node.integers("axes").value_or(std::vector<std::int64_t>{0, 2, 3});
  // The operator's definition adds this to the deviation, and not to the variance.
  const double epsilon = node.real("epsilon", 1e-9F);
  return widened(node, [epsilon, axes = listed.empty() ? Axes() : Axes(listed)](const Tensor& x) {
    const Moments moments = moments_of(x, axes);
    return tenon::div(sub(x, moments.mean), add(tenon::sqrt(moments.variance), epsilon));
  });
}

}  // namespace

extern constexpr Family normalisation_operators{
    {"BatchNormalization", 1, {5}, takes::floats, plan_batch_norm},
    {"GroupNormalization", 18, {3}, takes::floats, plan_group_norm},
    {"Hardmax", 1, {1}, takes::ordered, plan_hardmax},
    {"InstanceNormalization", 1, {3}, takes::floats, plan_instance_norm},
    {"LRN", 1, {1}, takes::floats, plan_local_response_norm, also::math},
    // ONNX has it from opset 17, but ONNX Runtime's optimizer writes it into older models too.
    {"LayerNormalization", 1, {2, 3}, takes::floats, plan_layer_norm},
    {"LogSoftmax", 1, {1}, takes::floats, plan_softmax<Op::LogSoftmax, log_softmax>},
    {"LpNormalization", 1, {1}, takes::floats, plan_lp_norm, also::statistics},
    {"MeanVarianceNormalization", 9, {1}, takes::floats, plan_mean_variance_norm, also::statistics},
    {"RMSNormalization", 23, {2}, takes::floats, plan_rms_norm},
    {"Softmax", 1, {1}, takes::floats, plan_softmax<Op::Softmax, softmax>},
};

}  // namespace tenon::onnx
