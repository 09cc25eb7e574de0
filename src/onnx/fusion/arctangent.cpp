// ONNX has no `atan2`, so exporters write `atan(y / x)`, and correct it by the signs of `x` and
// `y`. At the origin that quotient is NaN. There the arctangent gets the value of `atan2`, which a
// correction for negative `x` leaves alone.
#include <algorithm>
#include <numbers>
#include <unordered_set>

#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {
namespace {

/// The value whose sign the node tests, or `omitted`.
ValueId sign_tested_by(const UseDefIndex& uses, const PlannedNode& node) {
  constexpr std::array tests{"Greater", "GreaterOrEqual", "Less", "LessOrEqual"};
  const auto is_it = [&](std::string_view op_type) { return is_operator(node, op_type); };
  if (std::ranges::any_of(tests, is_it)) return uses.beside(node, 0);
  return is_it("Sign") ? input_of(node, 0) : omitted;
}

/// The same, if the test counts 0 among the positive numbers or apart from both kinds.
ValueId negativity_tested_by(const UseDefIndex& uses, const PlannedNode& node) {
  const ValueId tested = sign_tested_by(uses, node);
  const bool is_first = tested == input_of(node, 0);
  const bool takes_zero_for_negative =
      is_operator(node, is_first ? "Greater" : "Less") ||
      is_operator(node, is_first ? "LessOrEqual" : "GreaterOrEqual");
  return takes_zero_for_negative ? omitted : tested;
}

Expression arctangent(Arguments operands) {
  const Expression& y = operands[0];
  const Expression& x = operands[1];
  const Expression half_turn = where(Expression::of(Op::Signbit, {x}), x + std::numbers::pi, x);
  return where(equal(abs(x) + abs(y), 0), copysign(half_turn, y),
               Expression::of(Op::Atan, {y / x}));
}

}  // namespace

void fuse_arctangents(UseDefIndex& uses) {
  std::unordered_set<ValueId> ordinates;
  std::unordered_set<ValueId> abscissas;
  uses.rewrite(UseDefIndex::Order::Forward, [&](const PlannedNode& node) {
    ordinates.insert(sign_tested_by(uses, node));
    abscissas.insert(negativity_tested_by(uses, node));
    return std::optional<Fusion>();
  });
  uses.rewrite(UseDefIndex::Order::Forward, [&](PlannedNode& node) -> std::optional<Fusion> {
    PlannedNode* slope =
        is_operator(node, "Atan") ? uses.producer(input_of(node, 0), "Div") : nullptr;
    // A test reads an f16 input as it is, and the quotient reads it widened.
    const auto is_in = [&](const std::unordered_set<ValueId>& tested, ValueId id) {
      const PlannedNode* cast = uses.producer(id, "Cast");
      return tested.contains(id) || (cast != nullptr && tested.contains(input_of(*cast, 0)));
    };
    if (slope == nullptr || !is_in(ordinates, input_of(*slope, 0)) ||
        !is_in(abscissas, input_of(*slope, 1)))
      return std::nullopt;
    Fusion fusion{"Atan2",
                  {&node},
                  slope->node->inputs,
                  formula_kernel(arctangent, uses.type(output_of(node)).dtype)};
    if (uses.reads(output_of(*slope)) == 1) fusion.parts.push_back(slope);
    fusion.facts.formula = arctangent;
    return fusion;
  });
}

}  // namespace tenon::onnx
