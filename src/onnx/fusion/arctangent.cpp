// ONNX has no `atan2`, so exporters write `atan(y / x)`, and correct it by the signs of `x` and
// `y`. At the origin that quotient is NaN. There the arctangent gets the value of `atan2`, which a
// correction for negative `x` leaves alone.
#include <numbers>
#include <unordered_set>

#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {
namespace {

constexpr Symbol ordinate{"y"};
constexpr Symbol abscissa{"x"};

/// The values whose signs some node tests.
struct SignTests {
  void note(const UseDefIndex& uses, const PlannedNode& node) {
    const bool is_sign = is_operator(node, "Sign");
    if (!is_sign && !is_one_of(node, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) return;
    const bool is_first = is_sign || uses.scalar(input_of(node, 0), input_of(node, 1)) != 0;
    if (!is_sign && is_first && uses.scalar(input_of(node, 1), input_of(node, 0)) != 0) return;
    const ValueId tested = input_of(node, is_first ? 0 : 1);
    of_sign.insert(tested);
    const bool takes_zero_for_negative = is_first ? is_one_of(node, {"Greater", "LessOrEqual"})
                                                  : is_one_of(node, {"Less", "GreaterOrEqual"});
    if (!takes_zero_for_negative) of_negativity.insert(tested);
  }

  std::unordered_set<ValueId> of_sign;
  /// By a test that counts 0 among the positive numbers, or apart from both kinds.
  std::unordered_set<ValueId> of_negativity;
};

/// A test reads an f16 input as it is, and the quotient reads it widened.
Pattern among(const std::unordered_set<ValueId>& tested, const Symbol& operand) {
  return Pattern(operand).where([&tested](const Match& match, Use use) {
    const PlannedNode* cast = match.uses.producer(use.value);
    return tested.contains(use.value) ||
           (cast != nullptr && is_operator(*cast, "Cast") && tested.contains(input_of(*cast, 0)));
  });
}

Expression arctangent(Arguments operands) {
  const Expression& y = operands[0];
  const Expression& x = operands[1];
  const Expression half_turn = where(Expression::of(Op::Signbit, {x}), x + std::numbers::pi, x);
  return where(equal(abs(x) + abs(y), 0), copysign(half_turn, y),
               Expression::of(Op::Atan, {y / x}));
}

Fusion build_arctangent(const Match& match) {
  Fusion fusion{"Atan2",
                {match[ordinate], match[abscissa]},
                formula_kernel(arctangent, match.uses.type(output_of(match.root)).dtype)};
  fusion.facts.formula = arctangent;
  return fusion;
}

}  // namespace

void fuse_arctangents(UseDefIndex& uses) {
  SignTests tests;
  uses.visit([&](const PlannedNode& node) { tests.note(uses, node); });
  if (tests.of_negativity.empty()) return;
  const Pattern y = among(tests.of_sign, ordinate);
  const Pattern x = among(tests.of_negativity, abscissa);
  apply_rule({op("Atan", {(y / x) | through("Div", {y, x})}), build_arctangent}, uses);
}

}  // namespace tenon::onnx
