// Nodes between a DequantizeLinear and a QuantizeLinear, which can work on the bytes themselves.
#include <cmath>

#include "onnx/fusion/conversion.hpp"
#include "onnx/fusion/rules.hpp"
#include "ops/quantize/byte_map.hpp"

namespace tenon::onnx {
namespace {

using kernels::Quantizer;

constexpr Symbol left_term{"left_term"};
constexpr Symbol right_term{"right_term"};

/// How many of its leading inputs the node picks all its results from. An increasing function of
/// the elements may then come before it or after it.
std::size_t picked_inputs(const PlannedNode& node) {
  if (is_operator(node, "Concat")) return node.node->inputs.size();
  const auto text = [&](std::string_view name) { return attribute_of<std::string>(node, name); };
  const bool picks =
      is_reshape(node) ||
      is_one_of(node, {"DepthToSpace", "Expand", "Gather", "MaxPool", "Slice", "SpaceToDepth",
                       "Tile", "Transpose"}) ||
      (is_operator(node, "Pad") && text("mode").value_or("constant") != "constant" &&
       input_of(node, 2) == omitted) ||
      (is_operator(node, "Resize") && text("mode").value_or("nearest") == "nearest" &&
       text("coordinate_transformation_mode") != "tf_crop_and_resize");
  return picks ? 1 : 0;
}

/// The bytes that quantizing the value gives, if it was dequantized from them; otherwise `omitted`.
ValueId same_bytes(const UseDefIndex& uses, ValueId value, const Quantizer& wanted) {
  const PlannedNode* source = uses.definition(value);
  if (source == nullptr || !is_operator(*source, "DequantizeLinear")) return omitted;
  const std::optional<Quantizer> own = quantizer_of(uses, *source);
  return own && own->is_like(wanted) ? input_of(*source, 0) : omitted;
}

std::optional<Fusion> build_round_trip(const Match& match) {
  const std::optional<Quantizer> quantizer = quantizer_of(match.uses, match.root);
  if (!quantizer) return std::nullopt;
  const bool picks = match.parts.size() == 2;
  const PlannedNode& first = *match.parts[0];
  Node node =
      picks ? *first.node : Node{{}, "Identity", {}, 1, {input_of(first, 0)}, {0}, {}, {}, {}};
  for (ValueId& input : std::span(node.inputs).first(picks ? picked_inputs(first) : 1)) {
    input = same_bytes(match.uses, input, *quantizer);
    if (input == omitted) return std::nullopt;
  }
  Fusion fusion = operator_fusion(match.uses, std::move(node));
  return fusion.facts.copy ? std::nullopt : std::optional(std::move(fusion));
}

/// The kernel rounds after it has added the zero point, so an odd one sends ties the other way.
/// They are common where a factor has few bits.
bool moves_ties(const kernels::ByteArithmetic& arithmetic) {
  const auto has_few_bits = [](float factor) { return std::fmod(factor, 0x1p-16F) == 0; };
  return std::fmod(arithmetic.offset, 2.0F) != 0 &&
         std::ranges::any_of(arithmetic.factors, has_few_bits);
}

std::optional<Fusion> build_arithmetic(const Match& match) {
  const PlannedNode& left_source = match.node(left_term);
  const PlannedNode& right_source = match.node(right_term);
  const std::optional<Quantizer> left = quantizer_of(match.uses, left_source);
  const std::optional<Quantizer> right = quantizer_of(match.uses, right_source);
  const std::optional<Quantizer> result = quantizer_of(match.uses, match.root);
  if (!left || !right || !result || left->dtype != result->dtype || right->dtype != result->dtype)
    return std::nullopt;
  const auto zero_point = [](const Quantizer& one) { return static_cast<float>(one.zero_point); };
  const bool is_product = is_operator(*match.parts[0], "Mul");
  const float first = left->scale * (is_product ? right->scale : 1);
  const kernels::ByteArithmetic arithmetic{
      .is_product = is_product,
      .zero_points = {zero_point(*left), zero_point(*right)},
      .factors = {first / result->scale, right->scale / result->scale},
      .offset = zero_point(*result)};
  if (moves_ties(arithmetic)) return std::nullopt;
  return Fusion{joined_type(match.parts),
                {input_of(left_source, 0), input_of(right_source, 0)},
                single([arithmetic](const Inputs& inputs) {
                  return detail::combine_bytes(inputs[0], inputs[1], arithmetic);
                })};
}

}  // namespace

FusionRule round_trip_rule() {
  const Pattern source = through("DequantizeLinear", {});
  const auto picks = [](const PlannedNode& node) { return picked_inputs(node) != 0; };
  return {op("QuantizeLinear", {source | node_if(picks, {source})}), build_round_trip};
}

FusionRule byte_arithmetic_rule() {
  const Patterns terms{dequantized({"left"}, left_term), dequantized({"right"}, right_term)};
  return {op("QuantizeLinear", {op("Add", terms) | op("Mul", terms)}), build_arithmetic};
}

}  // namespace tenon::onnx
