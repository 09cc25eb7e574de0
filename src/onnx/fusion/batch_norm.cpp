// A batch norm with a gain and a bias of its own after it, as models from Caffe have.
#include "onnx/fusion/affine_tail.hpp"
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/group.hpp"
#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {
namespace {

/// The inputs of the batch norm come first, and then the gain and the bias.
constexpr std::size_t own_inputs = 5;

Tensor list_of(const Expression& parameter) {
  return parameter.evaluate(DType::F32).reshape({-1});
}

}  // namespace

std::optional<Fusion> match_batch_norm(const UseDefIndex& uses, PlannedNode& norm) {
  // Only a batch norm that does not train has a formula.
  if (!is_operator(norm, "BatchNormalization") || !norm.facts.formula) return std::nullopt;
  const std::int64_t rank = uses.rank(input_of(norm, 0)).value_or(0);
  const std::optional<Shape> listed = uses.fixed_shape(input_of(norm, 1));
  const auto is_constant = [&](ValueId id) { return uses.is_constant(id); };
  if (!std::ranges::all_of(std::span(norm.node->inputs).subspan(1), is_constant))
    return std::nullopt;
  if (rank < 2 || !listed || listed->size() != 1 || listed->numel() == 0 ||
      uses.fixed_shape(input_of(norm, 2)) != listed)
    return std::nullopt;
  Shape channels = std::vector<std::int64_t>(rank, 1);
  channels[1] = listed->numel();
  Parts parts{&norm};
  const AffineTail tail = AffineTail::after(uses, parts);
  std::vector<ValueId> inputs = norm.node->inputs;
  for (const ValueId parameter : {tail.gain, tail.bias}) {
    const auto shape = uses.is_constant(parameter) ? uses.fixed_shape(parameter) : std::nullopt;
    if (!shape || !broadcasts_to(*shape, channels)) return std::nullopt;
    inputs.push_back(parameter);
  }
  const ChainFormula formula = [inner = norm.facts.formula](Arguments given) {
    const Expression& gain = given[own_inputs];
    const Expression& bias = given[own_inputs + 1];
    const std::optional<Tensor> scale = folded(list_of(given[1]), list_of(gain));
    const std::optional<Tensor> shift = folded(list_of(given[2]), list_of(gain));
    if (!scale || !shift) return (inner(given.first(own_inputs)) * gain) + bias;
    const Tensor shifted = list_of(Expression(*shift) + Expression(list_of(bias)));
    return inner(std::array{given[0], Expression(*scale), Expression(shifted), given[3], given[4]});
  };
  Fusion fusion{joined_type(parts), parts, inputs, formula_kernel(formula, DType::F32)};
  fusion.facts.formula = formula;
  return fusion;
}

}  // namespace tenon::onnx
