// `softmax(query * keys * scale + mask) * value`, which then never holds all the scores.
#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "onnx/passes/wiring.hpp"
#include "ops/attention.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::onnx {
namespace {

bool is_over_last_axis(const Wiring& wiring, const PlannedNode& softmax) {
  const std::int64_t axis =
      attribute_of<std::int64_t>(softmax, "axis").value_or(softmax.node->opset < 13 ? 1 : -1);
  const std::optional<Sizes>& shape = wiring.type(input_of(softmax, 0)).shape;
  return axis == -1 || (shape && axis == std::ssize(*shape) - 1);
}

/// Whether all three have the same heads, sizes that fit, and a mask that adds no axis.
bool suits_one_pass(const Inputs& inputs) {
  const Tensor& query = inputs[0];
  const auto heads = [](const Tensor& x) {
    return Shape(std::span(x.shape()).first(x.shape().size() - 2));
  };
  for (const std::size_t index : {0, 1, 2}) {
    if (inputs[index].rank() < 2 || inputs[index].numel() == 0 ||
        heads(inputs[index]) != heads(query))
      return false;
  }
  Shape scores = query.shape();
  scores.back() = inputs[1].size(-1);
  Shape masked = scores;
  return query.size(-1) == inputs[1].size(-2) && scores.back() == inputs[2].size(-2) &&
         (!inputs.has(3) ||
          (detail::broadcast_with(masked, inputs[3].shape()) && masked == scores));
}

Tensor attend(const Inputs& inputs, double scale) {
  if (suits_one_pass(inputs)) {
    return detail::plain_attention(inputs[0], inputs[1].transpose(-2, -1), inputs[2],
                                   {.mask = inputs.optional(3), .scale = scale});
  }
  const Tensor scores = mul(matmul(inputs[0], inputs[1]), scale);
  return matmul(softmax(inputs.has(3) ? add(scores, inputs[3]) : scores), inputs[2]);
}

struct Scores {
  std::vector<PlannedNode*> parts;
  double scale = 1;
};

/// A product, perhaps multiplied or divided by a number.
std::optional<Scores> match_scores(const Wiring& wiring, ValueId value) {
  if (PlannedNode* product = wiring.maker(value, "MatMul")) return Scores{{product}};
  PlannedNode* scaling = wiring.maker(value);
  if (scaling == nullptr || !(is_operator(*scaling, "Mul") || is_operator(*scaling, "Div")))
    return std::nullopt;
  PlannedNode* product = wiring.maker(input_of(*scaling, 0), "MatMul");
  const std::optional<double> number = wiring.scalar(input_of(*scaling, 1), input_of(*scaling, 0));
  if (product == nullptr || !number || !std::isnormal(static_cast<float>(*number)))
    return std::nullopt;
  return Scores{{product, scaling}, is_operator(*scaling, "Mul") ? *number : 1 / *number};
}

}  // namespace

std::optional<Fusion> match_attention(const Wiring& wiring, const PlannedNode& last) {
  PlannedNode* weights =
      is_operator(last, "MatMul") ? wiring.maker(input_of(last, 0), "Softmax") : nullptr;
  if (weights == nullptr || !is_over_last_axis(wiring, *weights)) return std::nullopt;
  PlannedNode* masking = wiring.maker(input_of(*weights, 0), "Add");
  std::optional<Scores> scores =
      match_scores(wiring, input_of(masking != nullptr ? *masking : *weights, 0));
  if (!scores) return std::nullopt;
  const PlannedNode& product = *scores->parts[0];
  const std::vector<ValueId> inputs{input_of(product, 0), input_of(product, 1), input_of(last, 1),
                                    masking != nullptr ? input_of(*masking, 1) : omitted};
  if (masking != nullptr) scores->parts.push_back(masking);
  scores->parts.push_back(weights);
  return Fusion{
      "Attention", scores->parts, inputs,
      single([scale = scores->scale](const Inputs& given) { return attend(given, scale); })};
}

}  // namespace tenon::onnx
