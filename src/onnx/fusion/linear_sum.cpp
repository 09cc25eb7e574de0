// A QLinearAdd after a QLinearConv, which is how the quantized operators write a residual.
#include "onnx/fusion/group.hpp"
#include "onnx/fusion/quantized_values.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {
namespace {

// Each of these is followed by a scale and a zero point.
constexpr std::size_t first_term = 0;
constexpr std::size_t second_term = 3;
constexpr std::size_t before_result = 5;

constexpr std::size_t residual_input = 9;

}  // namespace

std::optional<Fusion> match_linear_sum(const UseDefIndex& uses, PlannedNode& conv) {
  PlannedNode* sum = is_operator(conv, "QLinearConv") ? uses.consumer(output_of(conv)) : nullptr;
  if (sum == nullptr || qualified_type(*sum->node) != "com.microsoft.QLinearAdd")
    return std::nullopt;
  const auto quantizer_after = [&](const PlannedNode& node, std::size_t input) {
    return constant_quantizer(uses, uses.type(output_of(node)).dtype, input_of(node, input + 1),
                              input_of(node, input + 2));
  };
  const bool is_first = input_of(*sum, first_term) == output_of(conv);
  const std::size_t other = is_first ? second_term : first_term;
  const auto first = quantizer_after(conv, before_result);
  const auto inverse = quantizer_after(*sum, is_first ? first_term : second_term);
  const auto second = quantizer_after(*sum, before_result);
  const auto residual = quantizer_after(*sum, other);
  if (!first || !inverse || !second || !residual || !inverse->is_like(*first)) return std::nullopt;

  std::vector<ValueId> inputs = conv.node->inputs;
  inputs.resize(residual_input, omitted);
  inputs.push_back(input_of(*sum, other));
  const Parts parts{&conv, sum};
  const kernels::Requantization requantization{*first, second, residual, true};
  const Geometry geometry(replanning(uses, *conv.node));
  Fusion fusion{joined_type(parts), parts, inputs, single([=](const Inputs& given) {
                  return convolve_linear(
                      geometry, given,
                      {.requantization = requantization, .residual = given[residual_input]});
                })};
  fusion.facts.packings = conv.facts.packings;
  return fusion;
}

}  // namespace tenon::onnx
