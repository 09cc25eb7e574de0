// Elementwise comparison, classification, choice, and operations on truths and bits.
#include "onnx/operators/framework/elementwise.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"

namespace tenon::onnx {
namespace {

using detail::Form;

OpKernel plan_not(NodePlan& node) {
  OpKernel kernel = plan_unary<Op::LogicalNot>(node);
  gives_mapped_values(node, [](const Size& truth) { return 1 - truth; });
  return kernel;
}

OpKernel plan_bit_shift(NodePlan& node) {
  node.required<std::string>("direction");
  return node.choice("direction", {"LEFT", "RIGHT"}) == 0
             ? plan_binary<Op::BitwiseLeftShift, bitwise_left_shift>(node)
             : plan_binary<Op::BitwiseRightShift, bitwise_right_shift>(node);
}

OpKernel plan_is_nan(NodePlan& node) {
  return plan_formula(node, [](const Expression& x) { return isnan(x); }, DType::Bool);
}

OpKernel plan_is_inf(NodePlan& node) {
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  const auto formula = [=](const Expression& x) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (positive == negative) return positive ? isinf(x) : x > infinity;
    return equal(x, positive ? infinity : -infinity);
  };
  return plan_formula(node, formula, DType::Bool);
}

Sizes chosen_values(const NodePlan& node) {
  Sizes result = sizes::broadcast(node, 0);
  const Sizes first = sizes::broadcast(node, 1);
  const Sizes second = sizes::broadcast(node, 2);
  for (std::size_t index = 0; index < result.size(); ++index) {
    result[index] = sizes::choose(result[index], first[index], second[index]);
  }
  return result;
}

OpKernel plan_where(NodePlan& node) {
  if (node.dtype(0) != DType::Bool) detail::malformed("its condition must be bool");
  node.gives(node.moves(Op::Select, node.shared_element(1)),
             [&] { return node.broadcast_shape(); });
  node.gives_values([&] { return chosen_values(node); });
  joins_chains(node, [](Arguments x) { return where(x[0], x[1], x[2]); });
  return single([](const Inputs& inputs) { return where(inputs[0], inputs[1], inputs[2]); });
}

/// The row tests whether its first operand is less, or in its variant also equal.
template <BinaryFunction function, sizes::Binary on_sizes, std::size_t lesser, Form form>
OpKernel plan_order(NodePlan& node) {
  OpKernel kernel = plan_binary<Op::CompareOrder, function, on_sizes>(node);
  joins_chains(node, [](Arguments x) {
    return Expression::of({"compare", Op::CompareOrder, form}, {x[lesser], x[1 - lesser]});
  });
  return kernel;
}

constexpr auto plan_less = plan_order<less, sizes::less, 0, Form::Plain>;
constexpr auto plan_less_equal = plan_order<less_equal, sizes::less_equal, 0, Form::Variant>;
constexpr auto plan_greater = plan_order<greater, sizes::greater, 1, Form::Plain>;
constexpr auto plan_greater_equal =
    plan_order<greater_equal, sizes::greater_equal, 1, Form::Variant>;

constexpr Takes comparable{dtypes::arithmetic, true};
constexpr Takes any_floats{dtypes::floats | byte_floats};

}  // namespace

extern constexpr Family logic_operators{
    {"And", 1, {2}, takes::bools, plan_binary<Op::LogicalAnd, logical_and, sizes::minimum>},
    {"BitShift", 11, {2}, takes::integers, plan_bit_shift},
    {"BitwiseAnd", 18, {2}, takes::wholes, plan_binary<Op::BitwiseAnd, bitwise_and>},
    {"BitwiseNot", 18, {1}, takes::wholes, plan_unary<Op::BitwiseInvert>},
    {"BitwiseOr", 18, {2}, takes::wholes, plan_binary<Op::BitwiseOr, bitwise_or>},
    {"BitwiseXor", 18, {2}, takes::wholes, plan_binary<Op::BitwiseXor, bitwise_xor>},
    {"Equal", 1, {2}, comparable, plan_binary<Op::Compare, equal, sizes::equal>},
    {"Greater", 1, {2}, takes::ordered, plan_greater},
    {"GreaterOrEqual", 12, {2}, takes::ordered, plan_greater_equal},
    {"IsInf", 10, {1}, any_floats, plan_is_inf},
    {"IsNaN", 9, {1}, any_floats, plan_is_nan},
    {"Less", 1, {2}, takes::ordered, plan_less},
    {"LessOrEqual", 12, {2}, takes::ordered, plan_less_equal},
    {"Not", 1, {1}, takes::bools, plan_not},
    {"Or", 1, {2}, takes::bools, plan_binary<Op::LogicalOr, logical_or, sizes::maximum>},
    {"Where", 9, {3}, comparable.at(1), plan_where},
    {"Xor", 1, {2}, takes::bools, plan_binary<Op::LogicalXor, logical_xor, sizes::subtract>},
};

}  // namespace tenon::onnx
