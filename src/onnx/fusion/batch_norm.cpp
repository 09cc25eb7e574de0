// A batch norm with a gain and a bias of its own after it, as models from Caffe have.
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {
namespace {

/// The inputs of the batch norm come first, and then the gain and the bias.
constexpr std::size_t own_inputs = 5;

Tensor list_of(const Expression& parameter) {
  return parameter.evaluate(DType::F32).reshape({-1});
}

Expression scaled_norm(const ChainFormula& norm, Arguments given) {
  const Expression& factor = given[own_inputs];
  const Expression& term = given[own_inputs + 1];
  const std::optional<Tensor> scale = folded(list_of(given[1]), list_of(factor));
  const std::optional<Tensor> shift = folded(list_of(given[2]), list_of(factor));
  if (!scale || !shift) return (norm(given.first(own_inputs)) * factor) + term;
  const Tensor shifted = list_of(Expression(*shift) + Expression(list_of(term)));
  return norm(std::array{given[0], Expression(*scale), Expression(shifted), given[3], given[4]});
}

std::optional<Fusion> build_batch_norm(const Match& match) {
  const UseDefIndex& uses = match.uses;
  const PlannedNode& norm = *match.parts[0];
  const std::int64_t rank = uses.rank(match[roles::input]).value_or(0);
  const std::optional<Shape> listed = uses.fixed_shape(input_of(norm, 1));
  if (rank < 2 || !listed || listed->size() != 1 || listed->numel() == 0 ||
      uses.fixed_shape(input_of(norm, 2)) != listed)
    return std::nullopt;
  Shape channels = std::vector<std::int64_t>(rank, 1);
  channels[1] = listed->numel();
  std::vector<ValueId> inputs = norm.node->inputs;
  for (const ValueId parameter : {match[roles::gain], match[roles::bias]}) {
    const std::optional<Shape> shape = uses.fixed_shape(parameter);
    if (!shape || !broadcasts_to(*shape, channels)) return std::nullopt;
    inputs.push_back(parameter);
  }
  const ChainFormula formula = std::bind_front(scaled_norm, norm.facts.formula);
  Fusion fusion{joined_type(match.parts), inputs, formula_kernel(formula, DType::F32)};
  fusion.facts.formula = formula;
  return fusion;
}

}  // namespace

Pattern batch_norm_of(const Pattern& input) {
  // Only a batch norm that does not train has a formula.
  const auto infers = [](const Match& /*match*/, const PlannedNode& node) {
    return node.facts.formula != nullptr;
  };
  const Patterns inputs{input, constant({"scale", true}), constant({"shift", true}),
                        constant({"mean", true}), constant({"variance", true})};
  return op("BatchNormalization", inputs).where(infers);
}

FusionRule batch_norm_rule() {
  return {constant(roles::bias) + (constant(roles::gain) * batch_norm_of(roles::input)),
          build_batch_norm, only_f32};
}

}  // namespace tenon::onnx
