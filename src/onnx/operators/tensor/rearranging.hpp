// What the operators that only move elements have in common.
#pragma once

#include "onnx/operators/framework/list_argument.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

/// Gives an output with the rank of the first input, even where the rule lacks what it needs.
void gives_same_rank(NodePlan& node, ElementType element, NodePlan::Rule rule);

/// The elements of what `move` makes from the first `count` inputs, which are small integer
/// tensors. It moves stand-ins, which show where each element goes, be that a number or a named
/// size.
Sizes moved_values(const NodePlan& node, std::size_t count,
                   detail::FunctionRef<Tensor(const std::vector<Tensor>&)> move);

/// Gives the elements of the last output, which `move` makes from the first input.
void gives_moved_values(NodePlan& node, detail::FunctionRef<Tensor(const Tensor&)> move);

/// A packed tensor has no views, so it is copied to a dtype that has. This always takes the one
/// copy that planning announces, which a view that happens to change nothing would not.
Tensor unpacked(const Tensor& x);

/// The kernel of a node whose output is `move(x, inputs)`, where `x` is its first input, unpacked.
template <class Move>
OpKernel rearranging(Move move) {
  return single([move = std::move(move)](const Inputs& inputs) {
    return move(unpacked(inputs[0]), inputs).to(inputs[0].dtype());
  });
}

/// The axes that a list names, or the first `count` if there is none. There must be `count`.
IntList listed_axes(const std::optional<std::vector<std::int64_t>>& axes, std::size_t count,
                    std::size_t rank);

}  // namespace tenon::onnx
