// A Pad with zeros before a convolution, which can pad for itself.
#include <algorithm>

#include "onnx/fusion/rules.hpp"

namespace tenon::onnx {
namespace {

using List = std::vector<std::int64_t>;

/// Two of these still fit the pads of a convolution.
bool is_modest(std::int64_t pad) {
  return pad >= 0 && pad < (std::int64_t{1} << 30);
}

bool pads_with_zeros(const UseDefIndex& uses, const PlannedNode& pad) {
  if (attribute_of<std::string>(pad, "mode").value_or("constant") != "constant") return false;
  if (input_of(pad, 2) != omitted) return uses.scalar(input_of(pad, 2), input_of(pad, 0)) == 0;
  return attribute_of<float>(pad, "value").value_or(0) == 0;
}

/// As a convolution lists them. Nothing unless the node pads only the spatial axes of its images.
std::optional<List> spatial_pads(const UseDefIndex& uses, const PlannedNode& pad,
                                 std::int64_t rank) {
  const std::optional<List> pads = input_of(pad, 1) != omitted ? uses.integers(input_of(pad, 1))
                                                               : attribute_of<List>(pad, "pads");
  if (!pads || std::ssize(*pads) != 2 * rank || input_of(pad, 3) != omitted) return std::nullopt;
  List spatial;
  for (std::int64_t index = 0; index < 2 * rank; ++index) {
    const std::int64_t width = (*pads)[index];
    const bool is_spatial = index % rank >= 2;
    if (is_spatial ? !is_modest(width) : width != 0) return std::nullopt;
    if (is_spatial) spatial.push_back(width);
  }
  return spatial;
}

/// Adds the convolution's own pads, unless they depend on the size of the image.
bool add_own_pads(const PlannedNode& conv, List& pads) {
  const std::string automatic = attribute_of<std::string>(conv, "auto_pad").value_or("NOTSET");
  if (automatic != "NOTSET") return automatic == "VALID";
  const List own = attribute_of<List>(conv, "pads").value_or(List(pads.size()));
  if (own.size() != pads.size() || !std::ranges::all_of(own, is_modest)) return false;
  std::ranges::transform(pads, own, pads.begin(), std::plus());
  return true;
}

std::optional<Fusion> build_padding(const Match& match) {
  const PlannedNode& pad = *match.parts[0];
  const std::int64_t rank = match.uses.rank(match[roles::weights]).value_or(0);
  if (rank < 3 || !pads_with_zeros(match.uses, pad)) return std::nullopt;
  std::optional<List> pads = spatial_pads(match.uses, pad, rank);
  if (!pads || !add_own_pads(match.root, *pads)) return std::nullopt;

  Node padded = *match.root.node;
  padded.inputs[0] = match[roles::input];
  std::erase_if(padded.attributes, [](const auto& attribute) {
    return attribute.first == "pads" || attribute.first == "auto_pad";
  });
  const proto::Attribute::Content content = std::move(*pads);
  padded.attributes.emplace_back("pads", &content);
  Fusion fusion = operator_fusion(match.uses, std::move(padded));
  fusion.attributes.pop_back();
  fusion.parameters = {{"pads", content}};
  return fusion;
}

}  // namespace

FusionRule padding_rule() {
  return {op("Conv", {op("Pad", {roles::input}), roles::weights, roles::bias}), build_padding,
          computed_in_f32};
}

}  // namespace tenon::onnx
