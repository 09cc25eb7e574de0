// Group norm as PyTorch exports it: an instance norm between two reshapes, each of which would copy
// an image that has its channels last.
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/rules.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

constexpr Symbol group_gain{"group_gain"};
constexpr Symbol group_bias{"group_bias"};
constexpr Symbol channel_gain{"gain"};
constexpr Symbol channel_bias{"bias"};

struct GroupNorm {
  /// Either may be `omitted`.
  struct Parameters {
    ValueId gain;
    ValueId bias;
  };

  Member split;
  Member join;
  /// The instance norm's, with an entry for each group.
  Parameters by_group;
  Parameters by_channel;
  double epsilon;

  std::optional<Tensor> operator()(const Operands& operands) const {
    const Tensor& x = operands[split.inputs[0]];
    const Shape grouped = operands.shape_after({&split, 1}, x.shape());
    if (x.rank() < 2 || x.numel() == 0 || grouped.size() < 3 || grouped[0] != x.size(0) ||
        x.size(1) % grouped[1] != 0 || operands.shape_after({&join, 1}, grouped) != x.shape())
      return std::nullopt;
    const std::int64_t groups = grouped[1];
    Shape channels = std::vector<std::int64_t>(x.rank(), 1);
    channels[1] = x.size(1);
    const Tensor gain = operands.optional(by_channel.gain).value_or(uniform(1));
    const Tensor bias = operands.optional(by_channel.bias).value_or(uniform(0));
    if (!broadcasts_to(gain.shape(), channels) || !broadcasts_to(bias.shape(), channels) ||
        operands[by_group.gain].shape() != Shape{groups} ||
        operands[by_group.bias].shape() != Shape{groups})
      return std::nullopt;

    const auto table = [&](const Tensor& parameter) {
      return parameter.broadcast_to(channels).reshape({groups, -1});
    };
    const std::optional<Tensor> scale = folded(operands[by_group.gain].unsqueeze(1), table(gain));
    const std::optional<Tensor> shift = folded(operands[by_group.bias].unsqueeze(1), table(gain));
    if (!scale || !shift) return std::nullopt;
    return group_norm(x, groups,
                      {scale->reshape({-1}), add(*shift, table(bias)).reshape({-1}), epsilon});
  }
};

Fusion build_group_norm(const Match& match) {
  const GroupNorm norm{{match.uses, *match.parts[0]},
                       {match.uses, *match.parts[2]},
                       {match[group_gain], match[group_bias]},
                       {match[channel_gain], match[channel_bias]},
                       attribute_of<float>(*match.parts[1], "epsilon").value_or(1e-5F)};
  return fusion_with(match.uses, match.parts, "GroupNormalization", norm,
                     {{"epsilon", static_cast<float>(norm.epsilon)}});
}

}  // namespace

FusionRule group_norm_rule() {
  const Pattern norm =
      op("InstanceNormalization", {op("Reshape", {roles::input}), group_gain, group_bias});
  return {with_gain_and_bias(op("Reshape", {norm}), channel_gain, channel_bias), build_group_norm,
          only_f32};
}

}  // namespace tenon::onnx
