// The gates around linear attention and shared experts.
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

/// The size of its last axis.
std::int64_t width_of(std::string_view name, const Tensor& x) {
  if (x.rank() == 0) detail::reject("{} must have an axis at least", name);
  return x.size(-1);
}

OpKernel plan_gated_add(NodePlan& node) {
  refuse_if(node.has_input(3), "gate_weight");
  const DType dtype = node.shared_dtype();
  node.gives_like(dtype, 0);
  return single([dtype](const Inputs& inputs) {
    width_of("X", inputs[0]);
    Shape rows = inputs[0].shape();
    expect_shape("Y", inputs[1].shape(), rows);
    rows.back() = 1;
    expect_shape("gate", inputs[2].shape(), rows);
    const Expression gated = (Expression(inputs[1]) * Expression(inputs[2])).to(dtype);
    return (Expression(inputs[0]) + gated).evaluate(dtype);
  });
}

OpKernel plan_gated_rms_norm(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  const bool is_silu = node.choice("activation", {"silu", "swish", "sigmoid"}) != 2;
  const double epsilon = node.real("epsilon", 1e-5F);
  const DType wide = node.uses(Op::RmsNorm, node.widens(dtype));
  node.gives_like(dtype, 0);
  return single([=](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    const Tensor& scale = inputs[1];
    expect_rank("scale", scale.shape(), 1);
    expect_shape("gate", inputs[2].shape(), x.shape());
    if (scale.numel() == 0 || width_of("X", x) % scale.numel() != 0)
      detail::reject("X {} does not split into groups of {}, as scale has", x.shape(),
                     scale.numel());
    const Tensor groups = widen(x, wide).reshape({x.numel() / scale.numel(), scale.numel()});
    const Tensor normalised = rms_norm(groups, -1, {.weight = scale, .epsilon = epsilon});
    const Expression gate =
        Expression::of(is_silu ? Op::Silu : Op::Sigmoid, {Expression(inputs[2])});
    return (Expression(normalised.reshape(x.shape())) * gate).evaluate(dtype);
  });
}

OpKernel plan_linear_attention_gate(NodePlan& node) {
  enum Input : std::uint8_t { Decay, Bias, Scale, Rate };
  const DType dtype = dtype_of_all(node, {Decay, Rate});
  expect_dtype(node, Bias, "dt_bias", DType::F32);
  expect_dtype(node, Scale, "decay_scale", DType::F32);
  const bool gives_rate = node.has_output(1);
  if (gives_rate && !node.has_input(Rate)) detail::malformed("the output beta needs the input b");
  node.gives_like(dtype, Decay);
  node.gives_like(dtype, Decay);
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Shape heads{width_of("a", inputs[Decay])};
    expect_shape("dt_bias", inputs[Bias].shape(), heads);
    expect_shape("decay_scale", inputs[Scale].shape(), heads);
    expect_shape("b", inputs.optional(Rate), inputs[Decay].shape());
    const Expression step = softplus(Expression(inputs[Decay]) + Expression(inputs[Bias]));
    outputs[0] = (Expression(inputs[Scale]) * step).evaluate(dtype);
    if (gives_rate) outputs[1] = sigmoid(Expression(inputs[Rate])).evaluate(dtype);
  };
}

}  // namespace

extern constexpr Family microsoft_gate_operators{
    {"com.microsoft.GatedAdd", 1, {3, 4}, attention_floats, plan_gated_add, also::math},
    {"com.microsoft.GatedRMSNorm", 1, {3}, attention_floats, plan_gated_rms_norm},
    {"com.microsoft.LinearAttentionGate",
     1,
     {3, 4},
     attention_floats,
     plan_linear_attention_gate,
     also::math},
};

}  // namespace tenon::onnx
