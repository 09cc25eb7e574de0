// Elementwise arithmetic, rounding and math functions.
#include "tenon/ops/arithmetic.hpp"

#include <cmath>

#include "onnx/operators/framework/elementwise.hpp"
#include "tenon/ops/comparison.hpp"

namespace tenon::onnx {
namespace {

OpKernel plan_neg(NodePlan& node) {
  OpKernel kernel = plan_unary<Op::Neg>(node);
  gives_mapped_values(node, [](const Size& size) { return 0 - size; });
  return kernel;
}

OpKernel plan_mod(NodePlan& node) {
  return node.flag("fmod") ? plan_binary<Op::Rem, rem, sizes::remainder>(node)
                           : plan_binary<Op::Mod, mod, sizes::remainder>(node);
}

OpKernel plan_tanh(NodePlan& node) {
  return plan_activation(node, kernels::ActivationKind::Tanh, plan_unary<Op::Tanh>(node));
}

/// Opset 9 allows integers, which keep their dtype.
OpKernel plan_erf(NodePlan& node) {
  node.needs(is_float(node.dtype(0)) ? also::math : also::math | also::f64);
  return plan_formula(node, [](const Expression& x) { return Expression::of(Op::Erf, {x}); });
}

/// A formula holds all its terms, and is as deep as it is long.
constexpr std::size_t inputs_per_pass = 14;

Expression combined(Arguments terms, Op op) {
  Expression result = terms[0];
  for (std::size_t index = 1; index < terms.size(); ++index) {
    if (index % inputs_per_pass == 0) result = Expression(result.evaluate(result.dtype()));
    result = Expression::of(op, {result, terms[index]});
  }
  return result;
}

/// The kernel of a formula of any number of inputs.
OpKernel variadic_kernel(NodePlan& node, DType dtype, ChainFormula formula) {
  if (node.input_count() <= inputs_per_pass) joins_chains(node, formula);
  if (node.input_count() == 1) return single([](const Inputs& inputs) { return inputs[0]; });
  return formula_kernel(std::move(formula), dtype);
}

DType gives_broadcast(NodePlan& node, Op op) {
  const DType dtype = node.uses(op, node.shared_dtype());
  node.gives(dtype, [&] { return node.broadcast_shape(); });
  return dtype;
}

template <Op op, sizes::Binary on_sizes>
OpKernel plan_variadic(NodePlan& node) {
  const DType dtype = gives_broadcast(node, op);
  gives_combined_values(node, on_sizes);
  return variadic_kernel(node, dtype, [](Arguments terms) { return combined(terms, op); });
}

OpKernel plan_mean(NodePlan& node) {
  return variadic_kernel(node, gives_broadcast(node, Op::Add), [](Arguments terms) {
    return combined(terms, Op::Add) / std::ssize(terms);
  });
}

/// The parity of the exponent decides the sign, and a float may be too short to hold it.
Expression float_to_integer_power(const Expression& base, const Expression& exponent) {
  if (itemsize(exponent.dtype()) <= 2) return pow(base, exponent);
  const Expression magnitude = pow(abs(base).to(DType::F64), exponent);
  return where(equal(exponent & 1, 1), copysign(magnitude, base), magnitude);
}

/// Where the result is a whole number that fits, it is exact: truncating a float that is one place
/// too low would lose 1.
Expression integer_to_float_power(const Expression& base, const Expression& exponent) {
  const DType dtype = base.dtype();
  const int bits = info(dtype).bits - (is_signed_integer(dtype) ? 1 : 0);
  const Expression real = pow(base.to(DType::F64), exponent);
  const Expression whole = clamp(round(exponent), 0, bits);
  const Expression is_exact = equal(whole, exponent) & (abs(real) < std::ldexp(1.0, bits));
  return where(is_exact, pow(base, whole.to(dtype)), real.to(dtype));
}

Expression power_of(const Expression& base, const Expression& exponent) {
  const DType from = base.dtype();
  const DType by = exponent.dtype();
  if (is_float(from) && is_integer(by)) return float_to_integer_power(base, exponent);
  if (is_integer(from) && is_float(by)) return integer_to_float_power(base, exponent);
  // The bits of a wrapping power do not depend on whether the base has a sign.
  if (!promote_types(from, by)) return pow(base.to(by == DType::U64 ? by : DType::I64), exponent);
  return pow(base, exponent);
}

/// 2 or 3 where the exponent is that constant, as it is in norms and in GELU; otherwise 0.
int small_exponent(const NodePlan& node) {
  const std::optional<Tensor>& exponent = node.type(1).constant;
  if (!exponent || exponent->numel() != 1) return 0;
  const auto value = exponent->item<double>();
  return value == 2 || value == 3 ? static_cast<int>(value) : 0;
}

/// The exponent may have any real dtype; the result has that of the base.
OpKernel plan_pow(NodePlan& node) {
  const DType dtype = node.uses(Op::Pow, node.dtype(0));
  if (!dtypes::reals.contains(node.dtype(1))) {
    detail::malformed("its exponent cannot be {}", node.dtype(1));
  }
  const Alignment alignment(node);
  node.gives(dtype, [&] { return alignment.shape(node); });
  if (is_float(dtype) != is_float(node.dtype(1))) node.needs(also::f64);
  const int factors = is_float(dtype) ? small_exponent(node) : 0;
  const auto formula = [factors](Arguments operands) {
    const Expression& x = operands[0];
    if (factors == 0 || operands[1].shape()->size() > x.shape()->size())
      return power_of(x, operands[1]);
    return factors == 2 ? x * x : x * x * x;
  };
  joins_chains(node, formula);
  return single([=](const Inputs& inputs) {
    const std::array operands{Expression(inputs[0]), Expression(alignment.second(inputs))};
    return formula(operands).evaluate(dtype);
  });
}

/// A limit of Clip: an attribute before opset 11, and an input from then on.
class Bound {
 public:
  Bound(const NodePlan& node, std::string_view attribute, std::size_t input)
      : input_(input), is_input_(node.has_input(input)) {
    std::optional<float> value = node.attribute<float>(attribute);
    if (!value && node.opset() >= 6 && node.opset() < 11) {
      value = input == 1 ? std::numeric_limits<float>::lowest() : std::numeric_limits<float>::max();
    }
    if (value) fixed_ = Tensor::from({*value}, {}).to(node.dtype(0));
  }

  std::optional<Expression> operator()(Arguments arguments) const {
    if (is_input_) return arguments[input_];
    return fixed_ ? std::optional(Expression(*fixed_)) : std::nullopt;
  }

  std::optional<Tensor> operator()(const Inputs& inputs) const {
    if (!inputs.has(input_)) return fixed_;
    const Tensor& bound = inputs[input_];
    if (bound.numel() != 1) detail::reject("a bound must be one number, not {}", bound.shape());
    return bound.reshape({});
  }

 private:
  std::size_t input_;
  bool is_input_;
  std::optional<Tensor> fixed_;
};

/// For tensors and for formulas.
template <class Operand, class Source>
Operand clipped(const Source& inputs, const Bound& lower, const Bound& upper) {
  const std::optional<Operand> low = lower(inputs);
  const std::optional<Operand> high = upper(inputs);
  if (low && high) return clamp(inputs[0], *low, *high);
  if (low) return maximum(inputs[0], *low);
  return high ? minimum(inputs[0], *high) : inputs[0];
}

OpKernel plan_clip(NodePlan& node) {
  node.gives_like(node.uses(Op::Clamp, node.shared_dtype()), 0);
  const Bound lower(node, "min", 1);
  const Bound upper(node, "max", 2);
  // A bound that is certainly a scalar adds no axis in a chain.
  const auto can_join = [&](std::size_t input) {
    return !node.has_input(input) || node.type(input).shape == Sizes();
  };
  if (can_join(1) && can_join(2))
    joins_chains(node, [=](Arguments x) { return clipped<Expression>(x, lower, upper); });
  return single([=](const Inputs& inputs) { return clipped<Tensor>(inputs, lower, upper); });
}

constexpr Operator::Count any_number{1, Operator::unbounded};
/// The 8-bit floats take a copy.
constexpr Takes any_numbers{dtypes::numbers | byte_floats};

}  // namespace

extern constexpr Family arithmetic_operators{
    {"Abs", 1, {1}, any_numbers, plan_unary<Op::Abs>},
    {"Acos", 7, {1}, takes::inexact, plan_unary<Op::Acos>},
    {"Acosh", 9, {1}, takes::inexact, plan_unary<Op::Acosh>},
    {"Add", 1, {2}, any_numbers, plan_binary<Op::Add, add, sizes::add>},
    {"Asin", 7, {1}, takes::inexact, plan_unary<Op::Asin>},
    {"Asinh", 9, {1}, takes::inexact, plan_unary<Op::Asinh>},
    {"Atan", 7, {1}, takes::inexact, plan_unary<Op::Atan>},
    {"Atanh", 9, {1}, takes::inexact, plan_unary<Op::Atanh>},
    {"Ceil", 1, {1}, takes::reals, plan_unary<Op::Ceil>},
    {"Clip", 1, {1, 3}, takes::reals, plan_clip},
    {"Cos", 7, {1}, takes::inexact, plan_unary<Op::Cos>},
    {"Cosh", 9, {1}, takes::inexact, plan_unary<Op::Cosh>},
    {"Div", 1, {2}, any_numbers, plan_binary<Op::Div, div, sizes::divide>},
    {"Erf", 9, {1}, takes::reals, plan_erf},
    {"Exp", 1, {1}, takes::inexact, plan_unary<Op::Exp>},
    {"Expm1", 29, {1}, takes::inexact, plan_unary<Op::Expm1>},
    {"Floor", 1, {1}, takes::reals, plan_unary<Op::Floor>},
    {"Log", 1, {1}, takes::inexact, plan_unary<Op::Log>},
    {"Log1p", 29, {1}, takes::inexact, plan_unary<Op::Log1p>},
    {"Max", 1, any_number, takes::ordered, plan_variadic<Op::Maximum, sizes::maximum>},
    {"Mean", 1, any_number, takes::inexact, plan_mean},
    {"Min", 1, any_number, takes::ordered, plan_variadic<Op::Minimum, sizes::minimum>},
    {"Mod", 10, {2}, takes::reals, plan_mod},
    {"Mul", 1, {2}, any_numbers, plan_binary<Op::Mul, mul, sizes::multiply>},
    {"Neg", 1, {1}, any_numbers, plan_neg},
    {"Pow", 1, {2}, takes::reals, plan_pow},
    {"Reciprocal", 1, {1}, takes::inexact, plan_unary<Op::Reciprocal>},
    {"Round", 11, {1}, takes::numbers, plan_unary<Op::Round>},
    {"Sign", 9, {1}, takes::numbers, plan_unary<Op::Sign>},
    {"Sin", 7, {1}, takes::inexact, plan_unary<Op::Sin>},
    {"Sinh", 9, {1}, takes::inexact, plan_unary<Op::Sinh>},
    {"Sqrt", 1, {1}, takes::inexact, plan_unary<Op::Sqrt>},
    {"Sub", 1, {2}, any_numbers, plan_binary<Op::Sub, sub, sizes::subtract>},
    {"Sum", 1, any_number, takes::numbers, plan_variadic<Op::Add, sizes::add>},
    {"Tan", 7, {1}, takes::inexact, plan_unary<Op::Tan>},
    {"Tanh", 1, {1}, takes::inexact, plan_tanh},
};

}  // namespace tenon::onnx
