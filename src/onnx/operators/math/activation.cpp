// The elementwise activations of neural networks.
#include "tenon/ops/activation.hpp"

#include <cmath>

#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {
namespace {

using kernels::ActivationKind;
using kernels::ClampBounds;

OpKernel plan_relu(NodePlan& node) {
  return plan_activation(node, ClampBounds{.low = 0}, plan_unary<Op::Relu>(node));
}

OpKernel plan_leaky_relu(NodePlan& node) {
  node.gives_like(node.uses(Op::LeakyRelu, node.dtype(0)), 0);
  const float slope = node.real("alpha", 0.01F);
  return plan_activation(node, ClampBounds{.negative_slope = slope},
                         single([slope](const Inputs& inputs) {
                           return leaky_relu(inputs[0], {.negative_slope = slope});
                         }));
}

OpKernel plan_sigmoid(NodePlan& node) {
  return plan_activation(node, ActivationKind::Sigmoid, plan_unary<Op::Sigmoid>(node));
}

/// Before opset 7, a list of slopes has one for each channel.
Tensor by_channel(const Tensor& slope, const Tensor& x) {
  if (slope.numel() == 1) return slope.reshape({});
  if (slope.rank() != 1 || x.rank() < 2 || slope.size(0) != x.size(1)) return slope;
  Tensor aligned = slope;
  while (aligned.rank() < x.rank() - 1) aligned = aligned.unsqueeze(-1);
  return aligned;
}

Expression prelu(Arguments operands) {
  const Expression& x = operands[0];
  const Expression& slope = operands[1];
  const Expression result =
      is_float(x.dtype()) ? Expression::of(Op::LeakyRelu, {x, slope}) : where(x < 0, x * slope, x);
  if (result.shape() != x.shape())
    detail::reject("prelu: cannot broadcast the slope {} to {}", *slope.shape(), *x.shape());
  return result;
}

OpKernel plan_prelu(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.gives_like(dtype, 0);
  joins_chains(node, prelu);
  return single([dtype, is_legacy = node.opset() < 7](const Inputs& inputs) {
    const Tensor slopes = is_legacy ? by_channel(inputs[1], inputs[0]) : inputs[1];
    return prelu(std::array{Expression(inputs[0]), Expression(slopes)}).evaluate(dtype);
  });
}

OpKernel plan_thresholded_relu(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  return plan_formula(node, [=](const Expression& x) { return where(x > alpha, x, 0); });
}

OpKernel plan_elu(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  return plan_formula(node, [=](const Expression& x) { return where(x < 0, alpha * expm1(x), x); });
}

OpKernel plan_celu(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  return plan_formula(
      node, [=](const Expression& x) { return where(x < 0, alpha * expm1(x / alpha), x); });
}

OpKernel plan_selu(NodePlan& node) {
  const bool is_legacy = node.opset() < 6;
  const float alpha = node.real("alpha", is_legacy ? 1.6732F : 1.67326319F);
  const float gamma = node.real("gamma", is_legacy ? 1.0507F : 1.05070102F);
  return plan_formula(
      node, [=](const Expression& x) { return gamma * where(x < 0, alpha * expm1(x), x); });
}

bool is_exact_gelu(const NodePlan& node) {
  return node.choice("approximate", {"none", "tanh"}) == 0;
}

OpKernel plan_gelu(NodePlan& node) {
  node.gives_like(node.uses(Op::Gelu, node.dtype(0)), 0);
  const bool is_exact = is_exact_gelu(node);
  const auto form = is_exact ? GeluApproximation::None : GeluApproximation::Tanh;
  return plan_activation(node, is_exact ? ActivationKind::Gelu : ActivationKind::TanhGelu,
                         single([form](const Inputs& inputs) { return gelu(inputs[0], {form}); }));
}

OpKernel plan_hard_sigmoid(NodePlan& node) {
  const float alpha = node.real("alpha", 0.2F);
  const float beta = node.real("beta", 0.5F);
  return plan_formula(node, [=](const Expression& x) { return clamp((alpha * x) + beta, 0, 1); });
}

OpKernel plan_hard_swish(NodePlan& node) {
  const auto formula = [](const Expression& x) { return clamp(x + 3, 0, 6) * (1.0 / 6) * x; };
  return plan_activation(node, ActivationKind::HardSwish, plan_formula(node, formula));
}

Expression swish(const Expression& x, float alpha) {
  return alpha == 1 ? Expression::of(Op::Silu, {x}) : x * sigmoid(alpha * x);
}

OpKernel plan_swish(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  if (alpha == 1) return plan_activation(node, ActivationKind::Silu, plan_unary<Op::Silu>(node));
  return plan_formula(node, [=](const Expression& x) { return swish(x, alpha); });
}

/// A gated linear unit: a formula of the first input times the second, which has the same shape.
OpKernel plan_gated(NodePlan& node, Formula gate) {
  const DType dtype = node.shared_dtype();
  node.gives(dtype, [&] { return node.broadcast_shape(); });
  ChainFormula formula = [gate = std::move(gate)](Arguments x) {
    if (x[0].shape() && x[1].shape() && x[0].shape() != x[1].shape())
      detail::reject("A and B must have one shape, not {} and {}", *x[0].shape(), *x[1].shape());
    return gate(x[0]) * x[1];
  };
  joins_chains(node, formula);
  return formula_kernel(std::move(formula), dtype);
}

OpKernel plan_swiglu(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  return plan_gated(node, [=](const Expression& x) { return swish(x, alpha); });
}

OpKernel plan_geglu(NodePlan& node) {
  const auto form = is_exact_gelu(node) ? detail::Form::Plain : detail::Form::Variant;
  return plan_gated(
      node, [=](const Expression& x) { return Expression::of({"gelu", Op::Gelu, form}, {x}); });
}

OpKernel plan_mish(NodePlan& node) {
  return plan_formula(node, [](const Expression& x) { return x * tanh(softplus(x)); });
}

OpKernel plan_softsign(NodePlan& node) {
  return plan_formula(node, [](const Expression& x) { return x / (1 + abs(x)); });
}

/// `x - amount`. For an integer it is truncated, and exact however great `x` is.
Expression lowered(const Expression& x, double amount) {
  if (is_float(x.dtype())) return x - amount;
  const double whole = std::floor(amount);
  Expression difference = x - Scalar(whole).to<std::int64_t>();
  if (whole == amount) return difference;
  return difference - (x.to(DType::F64) > amount).to(x.dtype());
}

OpKernel plan_shrink(NodePlan& node) {
  const float bias = node.real("bias", 0);
  const float limit = node.real("lambd", 0.5F);
  if (!is_float(node.dtype(0))) node.needs(also::f64);
  return plan_formula(node, [=](const Expression& x) {
    const Expression real = is_float(x.dtype()) ? x : x.to(DType::F64);
    return where(real < -limit, lowered(x, -bias), where(real > limit, lowered(x, bias), 0));
  });
}

}  // namespace

extern constexpr Family activation_operators{
    {"Celu", 12, {1}, takes::floats, plan_celu, also::math},
    {"Elu", 1, {1}, takes::floats, plan_elu, also::math},
    {"GeGLU", 29, {2}, takes::floats, plan_geglu, also::math},
    {"Gelu", 20, {1}, takes::floats, plan_gelu, also::math},
    {"HardSigmoid", 1, {1}, takes::floats, plan_hard_sigmoid},
    {"HardSwish", 14, {1}, takes::floats, plan_hard_swish, also::math},
    {"LeakyRelu", 1, {1}, takes::floats, plan_leaky_relu},
    {"Mish", 18, {1}, takes::floats, plan_mish, also::math},
    {"PRelu", 1, {2}, takes::reals, plan_prelu, also::math},
    {"Relu", 1, {1}, {dtypes::reals | byte_floats}, plan_relu},
    {"Selu", 1, {1}, takes::floats, plan_selu, also::math},
    {"Shrink", 9, {1}, takes::reals, plan_shrink},
    {"Sigmoid", 1, {1}, takes::floats, plan_sigmoid},
    {"Softplus", 1, {1}, takes::floats, plan_unary<Op::Softplus>},
    {"Softsign", 1, {1}, takes::floats, plan_softsign},
    {"SwiGLU", 28, {2}, takes::floats, plan_swiglu, also::math},
    {"Swish", 24, {1}, takes::floats, plan_swish, also::math},
    {"ThresholdedRelu", 10, {1}, takes::floats, plan_thresholded_relu},
};

}  // namespace tenon::onnx
