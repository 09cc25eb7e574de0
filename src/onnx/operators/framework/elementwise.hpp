// How the elementwise operators of every family are planned.
#pragma once

#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/size_arithmetic.hpp"
#include "ops/elementwise/expression.hpp"

namespace tenon::onnx {

using detail::Expression;

/// The 8-bit floats that have a sign.
inline constexpr DTypeSet byte_floats{DType::F8E4M3FN, DType::F8E4M3FNUZ, DType::F8E5M2,
                                      DType::F8E5M2FNUZ};

/// Whether that operator of the default domain is an activation, or of arithmetic or logic.
bool is_elementwise_operator(std::string_view op_type);

/// How the second input of a node lines up with the first. Before opset 7 it may begin at `axis`;
/// otherwise their last axes meet.
class Alignment {
 public:
  explicit Alignment(const NodePlan& node);

  Tensor second(const Inputs& inputs) const;
  /// The shape rule of the result.
  Sizes shape(const NodePlan& node) const;

 private:
  std::optional<std::int64_t> axis_;
};

/// The inputs of a node in a chain. One that is omitted holds a number that means nothing.
using Arguments = std::span<const Expression>;

/// Lets a node whose inputs broadcast join chains, which convert the formula to its output's dtype.
void joins_chains(NodePlan& node, ChainFormula formula);

/// The kernel of a formula of all the inputs, none of which is omitted.
OpKernel formula_kernel(ChainFormula formula, DType dtype);

/// One row of the table on the only input.
OpKernel plan_unary_row(NodePlan& node, Op op);

template <Op op>
OpKernel plan_unary(NodePlan& node) {
  return plan_unary_row(node, op);
}

using BinaryFunction = Tensor (*)(const Operand&, const Operand&, const Output&);

/// A tensor function, whose row is `op`, on two inputs of one type. `on_sizes` may be null.
OpKernel plan_binary_row(NodePlan& node, Op op, BinaryFunction function, sizes::Binary on_sizes);

template <Op op, BinaryFunction function, sizes::Binary on_sizes = nullptr>
OpKernel plan_binary(NodePlan& node) {
  return plan_binary_row(node, op, function, on_sizes);
}

/// Gives the elements of the output as those of all the inputs, combined from the left.
void gives_combined_values(NodePlan& node, sizes::Binary combine);
/// Gives them as a function of those of the first input.
void gives_mapped_values(NodePlan& node, detail::FunctionRef<Size(const Size&)> map);

using Formula = std::function<Expression(const Expression&)>;

/// A formula of the first input, whose result has that input's dtype unless given another.
OpKernel plan_formula(NodePlan& node, Formula formula, std::optional<DType> result = {});

/// In f32, f16 and bf16 it is `activation`, which a product before it can apply. `general` runs
/// other dtypes.
OpKernel plan_activation(NodePlan& node, const kernels::Activation& activation, OpKernel general);
/// Tells the passes that an f32 node is that function of its first input.
void note_activation(NodeFacts& facts, const kernels::Activation& activation);
/// The kernel of such a node that is that function of its first input.
OpKernel activation_kernel(const kernels::Activation& activation);

}  // namespace tenon::onnx
