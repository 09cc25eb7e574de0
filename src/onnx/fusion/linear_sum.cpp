// A QLinearAdd after a QLinearConv, which is how the quantized operators write a residual.
#include "onnx/fusion/conversion.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {
namespace {

// Each of these is followed by a scale and a zero point.
constexpr std::size_t first_term = 0;
constexpr std::size_t second_term = 3;
constexpr std::size_t before_result = 5;

constexpr std::size_t summand_input = 9;

std::optional<Fusion> build_linear_sum(const Match& match) {
  const UseDefIndex& uses = match.uses;
  const PlannedNode& conv = *match.parts[0];
  const PlannedNode& sum = match.root;
  const auto quantizer_after = [&](const PlannedNode& node, std::size_t input) {
    return constant_quantizer(uses, uses.type(output_of(node)).dtype, input_of(node, input + 1),
                              input_of(node, input + 2));
  };
  const bool is_first = input_of(sum, first_term) == output_of(conv);
  const std::size_t other = is_first ? second_term : first_term;
  const auto first = quantizer_after(conv, before_result);
  const auto inverse = quantizer_after(sum, is_first ? first_term : second_term);
  const auto second = quantizer_after(sum, before_result);
  const auto residual = quantizer_after(sum, other);
  if (!first || !inverse || !second || !residual || !inverse->is_like(*first)) return std::nullopt;

  std::vector<ValueId> inputs = conv.node->inputs;
  inputs.resize(summand_input, omitted);
  inputs.push_back(input_of(sum, other));
  const kernels::Requantization requantization{*first, second, residual, true};
  const Geometry geometry(NodePlan(*conv.node, uses.types()));
  Fusion fusion{joined_type(match.parts), inputs, single([=](const Inputs& given) {
                  return convolve_linear(
                      geometry, given,
                      {.requantization = requantization, .residual = given[summand_input]});
                })};
  fusion.facts.packings = conv.facts.packings;
  return fusion;
}

}  // namespace

FusionRule linear_sum_rule() {
  const auto is_sum = [](const PlannedNode& node) {
    return node.node->op_type == "QLinearAdd" && node.node->domain == "com.microsoft";
  };
  const Pattern any = anything();
  const Pattern conv = op("QLinearConv", {roles::input, any, any, roles::weights});
  const Symbol residual{"residual"};
  return {node_if(is_sum, {conv, any, any, residual}) | node_if(is_sum, {residual, any, any, conv}),
          build_linear_sum, std::nullopt, true};
}

}  // namespace tenon::onnx
