// The forms of GELU, and the sums with a bias that go with them.
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "tenon/ops/activation.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;
using kernels::ActivationKind;

void check_bias(const Shape& x, const Shape& bias) {
  if (x.empty()) reject("its input must have an axis");
  expect_shape("its bias", bias, {x.back()});
}

Expression biased(const Expression& x, const Expression& bias) {
  check_bias(*x.shape(), *bias.shape());
  return x + bias;
}

/// The curves serve what is computed in f32. In f64 it takes a pass of its own.
Expression gelu_of(const Expression& x, ActivationKind kind) {
  if (x.dtype() == DType::F32) return activate(x, kind);
  const auto form =
      kind == ActivationKind::Gelu ? GeluApproximation::None : GeluApproximation::Tanh;
  return Expression(gelu(x.evaluate(x.dtype()), {form}));
}

/// A formula of all the inputs, which gives the dtype and the shape of the first.
OpKernel plan_joined(NodePlan& node, const ChainFormula& formula) {
  const DType dtype = node.shared_dtype();
  node.gives_like(dtype, 0);
  node.facts().formula = formula;
  return formula_kernel(formula, dtype);
}

template <ActivationKind kind>
OpKernel plan_bias_gelu(NodePlan& node) {
  if (node.has_input(1))
    return plan_joined(node, [](Arguments x) { return gelu_of(biased(x[0], x[1]), kind); });
  const auto formula = [](const Expression& x) { return gelu_of(x, kind); };
  return plan_activation(node, kind, plan_formula(node, formula));
}

OpKernel plan_quick_gelu(NodePlan& node) {
  const float alpha = node.real("alpha", 1.702F);
  if (alpha == 1) return plan_as("Swish", node);
  return plan_formula(node, [=](const Expression& x) { return x * sigmoid(alpha * x); });
}

OpKernel plan_bias_add(NodePlan& node) {
  return plan_joined(node, [](Arguments x) {
    expect_shape("skip", *x[2].shape(), *x[0].shape());
    return biased(x[0], x[1]) + x[2];
  });
}

/// The first half of each row, times the GELU of the second.
OpKernel plan_bias_split_gelu(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.gives(dtype, [&] {
    Sizes shape = node.shape(0);
    shape[node.axis(0, -1)] = unify(node.size(0, -1), node.size(1, -1)) / 2;
    return shape;
  });
  return single([dtype](const Inputs& inputs) {
    check_bias(inputs[0].shape(), inputs[1].shape());
    const std::int64_t width = inputs[1].size(0);
    if (width % 2 != 0) reject("its last axis must have an even size, not {}", width);
    const auto half = [&](const Slice& columns) {
      return Expression(inputs[0].slice(-1, columns)) + Expression(inputs[1].slice(0, columns));
    };
    return (half({0, width / 2}) * gelu_of(half({width / 2, width}), ActivationKind::Gelu))
        .evaluate(dtype);
  });
}

}  // namespace

extern constexpr Family microsoft_gelu_operators{
    {"com.microsoft.BiasAdd", 1, {3}, takes::floats, plan_bias_add},
    {"com.microsoft.BiasGelu",
     1,
     {2},
     takes::floats,
     plan_bias_gelu<ActivationKind::Gelu>,
     also::math},
    {"com.microsoft.BiasSplitGelu", 1, {2}, takes::floats, plan_bias_split_gelu, also::math},
    {"com.microsoft.FastGelu",
     1,
     {1, 2},
     takes::floats,
     plan_bias_gelu<ActivationKind::TanhGelu>,
     also::math},
    {"com.microsoft.Gelu", 1, {1}, takes::floats, plan_as_standard, also::math},
    {"com.microsoft.QuickGelu", 1, {1}, takes::floats, plan_quick_gelu, also::math},
};

}  // namespace tenon::onnx
