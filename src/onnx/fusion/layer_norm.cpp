// Layer norm and RMS norm, as exporters write them out.
#include <algorithm>
#include <numeric>

#include "onnx/fusion/rules.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

using List = std::vector<std::int64_t>;

constexpr Symbol epsilon{"epsilon"};
constexpr Symbol mean{"mean"};
constexpr Symbol variance{"variance"};

/// An instance norm of images in NHWC, which `group_norm` takes without turning them.
std::optional<Tensor> by_channels(const Tensor& images, const List& axes, NormOptions options) {
  if (images.rank() < 3 || images.strides()[1] != 1 || images.size(1) == 1 ||
      std::ssize(axes) != images.rank() - 2 || axes.front() != 2 - images.rank() ||
      axes.back() != -1)
    return std::nullopt;
  Shape channels = std::vector<std::int64_t>(images.rank(), 1);
  channels[1] = images.size(1);
  for (std::optional<Tensor>* parameter : {&options.weight, &options.bias}) {
    if (!*parameter) continue;
    if (!broadcasts_to((*parameter)->shape(), channels)) return std::nullopt;
    *parameter = (*parameter)->broadcast_to(channels).reshape({channels[1]});
  }
  return group_norm(images, channels[1], options);
}

std::optional<Fusion> build_layer_norm(const Match& match) {
  const List axes = kept_axes_of(match.uses, match.node(variance));
  const std::optional<double> tiny = match.uses.scalar(match[epsilon], match[variance]);
  const bool centres = match.has(mean);
  if (axes.empty() || !(tiny >= 0) ||
      (centres && kept_axes_of(match.uses, match.node(mean)) != axes))
    return std::nullopt;
  const ValueId input = match[roles::input];
  const ValueId weight = match[roles::gain];
  const ValueId shift = match[roles::bias];
  const auto normalise = [=](const Operands& operands) -> std::optional<Tensor> {
    const Tensor& values = operands[input];
    const NormOptions options{operands.optional(weight), operands.optional(shift), *tiny};
    for (const std::optional<Tensor>& parameter : {options.weight, options.bias}) {
      if (parameter && !broadcasts_to(parameter->shape(), values.shape())) return std::nullopt;
    }
    if (values.rank() == 0 || values.numel() == 0) return std::nullopt;
    if (!centres) return rms_norm(values, axes, options);
    const std::optional<Tensor> instances = by_channels(values, axes, options);
    return instances ? instances : layer_norm(values, axes, options);
  };
  return fusion_with(match.uses, match.parts, centres ? "LayerNormalization" : "RMSNormalization",
                     normalise, {{"axes", axes}, {"epsilon", static_cast<float>(*tiny)}});
}

/// TensorFlow's exporter turns a mean over all the later axes into pooling.
Pattern mean_of(const Pattern& values) {
  return op("ReduceMean", {values}) | op("GlobalAveragePool", {values});
}

/// `mean(deviation ^ 2) + epsilon`
Pattern spread_of(const Pattern& deviation) {
  const Pattern square = op("Mul", {deviation, deviation}) | op("Pow", {deviation, 2});
  return constant(epsilon) + mean_of(square).as(variance);
}

Pattern root_of(const Pattern& values) {
  return op("Sqrt", {values}) | op("Pow", {values, 0.5});
}

Pattern inverse_root_of(const Pattern& values) {
  return (1 / root_of(values)) | op("Reciprocal", {root_of(values)}) | op("Pow", {values, -0.5});
}

Pattern normalised(const Pattern& deviation) {
  const Pattern spread = spread_of(deviation);
  return (deviation / root_of(spread)) | (inverse_root_of(spread) * deviation);
}

}  // namespace

List kept_axes_of(const UseDefIndex& uses, const PlannedNode& node) {
  if (attribute_of<std::int64_t>(node, "keepdims") == 0) return {};
  const std::optional<List> listed = input_of(node, 1) != omitted
                                         ? uses.integers(input_of(node, 1))
                                         : attribute_of<List>(node, "axes");
  List axes = listed.value_or(List());
  const std::int64_t rank = uses.rank(input_of(node, 0)).value_or(0);
  if (is_operator(node, "GlobalAveragePool")) {
    axes.resize(std::max<std::int64_t>(rank - 2, 0));
    std::iota(axes.begin(), axes.end(), 2);
  }
  for (std::int64_t& axis : axes) axis -= axis >= 0 && axis < rank ? rank : 0;
  std::ranges::sort(axes);
  return std::ranges::adjacent_find(axes) == axes.end() ? axes : List();
}

FusionRule layer_norm_rule() {
  const Pattern centre = mean_of(roles::input).as(mean);
  const Pattern deviation = (roles::input - centre).as({"deviation"});
  const Pattern usual = with_gain_and_bias(normalised(deviation) | normalised(roles::input),
                                           roles::gain, roles::bias);
  // TensorFlow multiplies the difference out.
  const Pattern inverse = inverse_root_of(spread_of(deviation));
  const Pattern factor = ((constant(roles::gain) * inverse) | inverse).as({"factor"});
  const Pattern distributed = (roles::bias - (factor * centre)) + (roles::input * factor);
  return {distributed | usual, build_layer_norm, computed_in_f32};
}

}  // namespace tenon::onnx
