// Operators that copy elements to new places.
#include "tenon/ops/movement.hpp"
#include "onnx/operators/operator.hpp"

namespace tenon::onnx {
namespace {

Kernel plan_concat(NodePlan& node) {
  node.gives(node.uses(Op::Concat, node.shared_dtype()));
  return single([axis = node.required<std::int64_t>("axis")](const Inputs& inputs) {
    std::vector<Tensor> parts;
    parts.reserve(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) parts.push_back(inputs[index]);
    return concat(parts, axis);
  });
}

Kernel plan_gather(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.uses(Op::Take, node.dtype(0)));
  node.only_moves(0);
  return single([axis = node.integer("axis", 0)](const Inputs& inputs) {
    return take(inputs[0], inputs[1], axis);
  });
}

constexpr auto family = std::to_array<Operator>({
    {"Concat", 4, {1, Operator::unbounded}, takes::any_dtype, plan_concat},
    {"Gather", 1, {2}, takes::any_dtype, plan_gather},
});

}  // namespace

std::span<const Operator> movement_operators() {
  return family;
}

}  // namespace tenon::onnx
