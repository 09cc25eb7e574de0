// Elementwise operators.
#include "tenon/ops/elementwise.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/operator.hpp"

namespace tenon::onnx {
namespace {

using Unary = Tensor (*)(const Tensor&, const Output&);
using Binary = Tensor (*)(const Operand&, const Operand&, const Output&);

template <Op op, Unary function>
Kernel plan_unary(NodePlan& node) {
  const DType dtype = node.dtype(0);
  // Where the tensor API gives a float for an integer, ONNX keeps the integer's dtype.
  const DType result = node.uses(op, dtype);
  const DType output = is_complex(dtype) ? result : dtype;
  node.gives(output);
  return single([output](const Inputs& inputs) { return function(inputs[0], {}).to(output); });
}

/// Two inputs, or any number, combined from the left.
template <Op op, Binary function>
Kernel plan_chain(NodePlan& node) {
  node.gives(node.uses(op, node.shared_dtype()));
  return single([](const Inputs& inputs) {
    Tensor result = inputs[0];
    for (std::size_t index = 1; index < inputs.size(); ++index) {
      result = function(result, inputs[index], {});
    }
    return result;
  });
}

template <Op op, Binary function>
Kernel plan_logic(NodePlan& node) {
  if (node.shared_dtype() != DType::Bool) detail::malformed("its inputs must be bool");
  return plan_chain<op, function>(node);
}

Kernel plan_not(NodePlan& node) {
  if (node.dtype(0) != DType::Bool) detail::malformed("its input must be bool");
  node.gives(node.uses(Op::Compare, DType::Bool));
  return single([](const Inputs& inputs) { return equal(inputs[0], false); });
}

Kernel plan_mod(NodePlan& node) {
  return node.integer("fmod", 0) != 0 ? plan_chain<Op::Rem, rem>(node)
                                      : plan_chain<Op::Mod, mod>(node);
}

Kernel plan_reciprocal(NodePlan& node) {
  node.gives(node.uses(Op::Div, node.dtype(0)));
  return single([](const Inputs& inputs) { return tenon::div(1, inputs[0]); });
}

/// The exponent may have any dtype; the result has that of the base.
Kernel plan_pow(NodePlan& node) {
  const DType base = node.dtype(0);
  const DType exponent = node.dtype(1);
  // An integer must not be rounded on its way to a narrow float: its parity decides the sign.
  DType common = DType::F64;
  if (is_integer(base) == is_integer(exponent))
    common = promote_types(base, exponent).value_or(base);
  node.uses(Op::Pow, common);
  node.gives(base);
  return single([=](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    const bool is_square = inputs[1].numel() == 1 && inputs[1].rank() <= x.rank() &&
                           common == arithmetic_dtype(base) &&
                           inputs[1].item<std::complex<double>>() == 2.0;
    return is_square ? mul(x, x) : pow(x.to(common), inputs[1].to(common)).to(base);
  });
}

Kernel plan_clip(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.gives(node.uses(Op::Clamp, dtype));
  const auto attribute = [&](std::string_view name) -> std::optional<Tensor> {
    const std::optional<float> bound = node.attribute<float>(name);
    return bound ? std::optional(Tensor::from({*bound}, {}).to(dtype)) : std::nullopt;
  };
  return single(
      [fixed_low = attribute("min"), fixed_high = attribute("max")](const Inputs& inputs) {
        const std::optional<Tensor> low = fixed_low ? fixed_low : inputs.optional(1);
        const std::optional<Tensor> high = fixed_high ? fixed_high : inputs.optional(2);
        if (low && high) return clamp(inputs[0], *low, *high);
        if (low) return maximum(inputs[0], *low);
        return high ? minimum(inputs[0], *high) : inputs[0];
      });
}

Kernel plan_where(NodePlan& node) {
  if (node.dtype(0) != DType::Bool) detail::malformed("its condition must be bool");
  node.gives(node.uses(Op::Select, node.shared_dtype(1)));
  return single([](const Inputs& inputs) { return where(inputs[0], inputs[1], inputs[2]); });
}

/// The greatest finite value of the 8-bit floats to which a cast may saturate.
std::optional<double> saturation_limit(DType dtype) {
  switch (dtype) {
    case DType::F8E4M3FN: return 448;
    case DType::F8E4M3FNUZ: return 240;
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ: return 57344;
    default: return std::nullopt;
  }
}

Kernel plan_cast_to(NodePlan& node, DType target) {
  if (target == DType::F8E8M0) {
    detail::fail(ErrorCode::Unsupported,
                 "the rounding modes of a cast to f8e8m0 are not supported");
  }
  node.uses(Op::Convert, node.dtype(0));
  node.gives(target);
  const auto limit = node.integer("saturate", 1) != 0 ? saturation_limit(target) : std::nullopt;
  if (!limit) return single([target](const Inputs& inputs) { return inputs[0].to(target); });
  const DType wide = node.dtype(0) == DType::F64 ? DType::F64 : DType::F32;
  node.uses(Op::Clamp, wide);
  // Before opset 24, saturating leaves an infinity to become NaN in the FNUZ dtypes.
  const bool keeps_infinity =
      node.opset() < 24 && (target == DType::F8E4M3FNUZ || target == DType::F8E5M2FNUZ);
  return single([=, bound = *limit](const Inputs& inputs) {
    const Tensor x = inputs[0].to(wide);
    const Tensor clamped = clamp(x, -bound, bound);
    if (!keeps_infinity) return clamped.to(target);
    return where(equal(abs(x), std::numeric_limits<double>::infinity()), x, clamped).to(target);
  });
}

Kernel plan_cast(NodePlan& node) {
  return plan_cast_to(node, dtype_of_code(node.required<std::int64_t>("to")));
}

Kernel plan_cast_like(NodePlan& node) {
  return plan_cast_to(node, node.dtype(1));
}

constexpr Operator::Count any_number{1, Operator::unbounded};

constexpr auto family = std::to_array<Operator>({
    {"Abs", 1, {1}, takes::any_dtype, plan_unary<Op::Abs, abs>},
    {"Add", 7, {2}, takes::any_dtype, plan_chain<Op::Add, add>},
    {"And", 7, {2}, takes::any_dtype, plan_logic<Op::Mul, mul>},
    {"Cast", 6, {1}, takes::any_dtype, plan_cast},
    {"CastLike", 15, {2}, takes::any_dtype, plan_cast_like},
    {"Clip", 1, {1, 3}, takes::any_dtype, plan_clip},
    {"Cos", 7, {1}, takes::any_dtype, plan_unary<Op::Cos, cos>},
    {"Div", 7, {2}, takes::any_dtype, plan_chain<Op::Div, div>},
    {"Equal", 7, {2}, takes::any_dtype, plan_chain<Op::Compare, equal>},
    {"Erf", 9, {1}, takes::any_dtype, plan_unary<Op::Erf, erf>},
    {"Exp", 1, {1}, takes::any_dtype, plan_unary<Op::Exp, exp>},
    {"Greater", 7, {2}, takes::any_dtype, plan_chain<Op::CompareOrder, greater>},
    {"GreaterOrEqual", 12, {2}, takes::any_dtype, plan_chain<Op::CompareOrder, greater_equal>},
    {"Less", 7, {2}, takes::any_dtype, plan_chain<Op::CompareOrder, less>},
    {"LessOrEqual", 12, {2}, takes::any_dtype, plan_chain<Op::CompareOrder, less_equal>},
    {"Log", 1, {1}, takes::any_dtype, plan_unary<Op::Log, log>},
    {"Max", 1, any_number, takes::any_dtype, plan_chain<Op::Maximum, maximum>},
    {"Min", 1, any_number, takes::any_dtype, plan_chain<Op::Minimum, minimum>},
    {"Mod", 10, {2}, takes::any_dtype, plan_mod},
    {"Mul", 7, {2}, takes::any_dtype, plan_chain<Op::Mul, mul>},
    {"Neg", 1, {1}, takes::any_dtype, plan_unary<Op::Neg, neg>},
    {"Not", 1, {1}, takes::any_dtype, plan_not},
    {"Or", 7, {2}, takes::any_dtype, plan_logic<Op::Add, add>},
    {"Pow", 7, {2}, takes::any_dtype, plan_pow},
    {"Reciprocal", 1, {1}, takes::any_dtype, plan_reciprocal},
    {"Relu", 1, {1}, takes::any_dtype, plan_unary<Op::Relu, relu>},
    {"Sigmoid", 1, {1}, takes::any_dtype, plan_unary<Op::Sigmoid, sigmoid>},
    {"Sign", 9, {1}, takes::any_dtype, plan_unary<Op::Sign, sign>},
    {"Sin", 7, {1}, takes::any_dtype, plan_unary<Op::Sin, sin>},
    {"Sqrt", 1, {1}, takes::any_dtype, plan_unary<Op::Sqrt, sqrt>},
    {"Sub", 7, {2}, takes::any_dtype, plan_chain<Op::Sub, sub>},
    {"Sum", 1, any_number, takes::any_dtype, plan_chain<Op::Add, add>},
    {"Tanh", 1, {1}, takes::any_dtype, plan_unary<Op::Tanh, tanh>},
    {"Where", 9, {3}, takes::any_dtype, plan_where},
    {"Xor", 7, {2}, takes::any_dtype, plan_logic<Op::Compare, not_equal>},
});

}  // namespace

std::span<const Operator> elementwise_operators() {
  return family;
}

}  // namespace tenon::onnx
