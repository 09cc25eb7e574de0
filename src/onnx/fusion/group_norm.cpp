// Group norm as PyTorch exports it: an instance norm between two reshapes, each of which would copy
// an image that has its channels last.
#include "onnx/fusion/affine_tail.hpp"
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/group.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

struct GroupNorm {
  Member split;
  Member join;
  /// The instance norm's, with an entry for each group.
  AffineTail by_group;
  AffineTail by_channel;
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

}  // namespace

std::optional<Fusion> match_group_norm(const UseDefIndex& uses, PlannedNode& instance_norm) {
  if (!is_operator(instance_norm, "InstanceNormalization")) return std::nullopt;
  PlannedNode* split = uses.private_producer(input_of(instance_norm, 0), "Reshape");
  PlannedNode* join = uses.consumer(output_of(instance_norm));
  if (split == nullptr || join == nullptr || !is_operator(*join, "Reshape")) return std::nullopt;
  Parts parts{split, &instance_norm, join};
  const GroupNorm norm{{uses, *split},
                       {uses, *join},
                       {input_of(instance_norm, 1), input_of(instance_norm, 2)},
                       AffineTail::after(uses, parts),
                       attribute_of<float>(instance_norm, "epsilon").value_or(1e-5F)};
  return fusion_with(uses, "GroupNormalization", std::move(parts), norm);
}

}  // namespace tenon::onnx
