#include "onnx/fusion/pattern.hpp"

namespace tenon::onnx {
namespace {

using Next = Pattern::Next;
using Bindings = std::vector<NamedOperand>;

/// At one root. Backtracking could otherwise take exponential time on a contrived graph.
constexpr std::size_t most_steps = 10'000;

const NamedOperand* find(const Bindings& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &NamedOperand::role);
  return found != bindings.end() ? &*found : nullptr;
}

/// Calls `if_new` with the symbol bound, or `if_same` if it has that value already.
bool with_binding(Bindings& bindings, const Symbol& symbol, ValueId value, Next if_new,
                  Next if_same) {
  if (const NamedOperand* bound = symbol.is_list ? nullptr : find(bindings, symbol.name))
    return bound->value == value && if_same();
  bindings.push_back({symbol.name, value});
  const bool matches = if_new();
  bindings.pop_back();
  return matches;
}

bool match_inputs(Match& match, const PlannedNode& node, std::span<const Pattern> inputs,
                  std::size_t index, Next next) {
  if (index == inputs.size()) return next();
  const Use use{input_of(node, index), input_of(node, index == 0 ? 1 : 0)};
  return inputs[index](match, use,
                       [&] { return match_inputs(match, node, inputs, index + 1, next); });
}

bool can_give(const Pattern::OpTypes& roots, const PlannedNode* node) {
  return roots.empty() ||
         (node != nullptr && std::ranges::find(roots, node->node->op_type) != roots.end());
}

bool is_intermediate(const Match& match, const NamedOperand& operand) {
  return std::ranges::binary_search(match.parts, match.uses.definition(operand.value));
}

/// A part that was fused before keeps its own names for its operands.
Bindings operands_of(const Match& match) {
  Bindings inherited;
  for (const PlannedNode* part : match.parts)
    inherited.insert(inherited.end(), part->operands.begin(), part->operands.end());
  std::erase_if(inherited, std::bind_front(is_intermediate, std::cref(match)));
  Bindings operands = inherited;
  for (const NamedOperand& operand : match.operands) {
    if (operand.value != omitted && find(inherited, operand.role) == nullptr)
      operands.push_back(operand);
  }
  return operands;
}

std::optional<Fusion> fusion_at(const FusionRule& rule, Match& match) {
  std::optional<Fusion> best;
  rule.pattern(match, {output_of(match.root)}, [&] {
    Match whole = match;
    whole.parts = in_order(std::move(whole.parts));
    if (best && best->parts[0] <= whole.parts[0]) return false;
    if (!match.uses.is_closed(whole.parts) ||
        std::ranges::any_of(whole.operands, std::bind_front(is_intermediate, std::cref(whole))))
      return false;
    std::optional<Fusion> fusion = rule.build(whole);
    if (!fusion) return false;
    if (fusion->operands.empty()) fusion->operands = operands_of(whole);
    fusion->parts = std::move(whole.parts);
    best = std::move(fusion);
    return !rule.prefers_earliest;
  });
  return best;
}

}  // namespace

ValueId Match::operator[](const Symbol& symbol) const {
  const NamedOperand* bound = find(operands, symbol.name);
  if (bound == nullptr) bound = find(intermediates, symbol.name);
  return bound != nullptr ? bound->value : omitted;
}

ValueId Match::input(const PlannedNode& consumer, const Symbol& symbol) const {
  for (const ValueId value : consumer.node->inputs) {
    if (std::ranges::count(operands, NamedOperand{symbol.name, value}) != 0) return value;
  }
  return omitted;
}

Pattern::Pattern(const Symbol& operand)
    : Pattern([operand](Match& match, Use use, Next next) {
        return with_binding(match.operands, operand, use.value, next, next);
      }) {}

Pattern::Pattern(double number)
    : Pattern([number](Match& match, Use use, Next next) {
        return match.uses.scalar(use.value, use.beside) == number && next();
      }) {}

Pattern Pattern::as(const Symbol& intermediate) const {
  return Pattern(
      [inner = *this, intermediate](Match& match, Use use, Next next) {
        const auto match_inner = [&] { return inner(match, use, next); };
        return with_binding(match.intermediates, intermediate, use.value, match_inner, next);
      },
      roots_);
}

Pattern Pattern::where(Guard guard) const {
  return Pattern(
      [inner = *this, guard = std::move(guard)](Match& match, Use use, Next next) {
        return inner(match, use, [&] { return guard(match, use) && next(); });
      },
      roots_);
}

Pattern Pattern::where(NodeGuard guard) const {
  return where([guard = std::move(guard)](const Match& match, Use use) {
    return guard(match, *match.uses.definition(use.value));
  });
}

bool with_parts(Match& match, std::span<PlannedNode* const> parts, Next next) {
  if (++match.steps > most_steps) return false;
  match.parts.insert(match.parts.end(), parts.begin(), parts.end());
  const bool matches = next();
  match.parts.resize(match.parts.size() - parts.size());
  return matches;
}

Pattern node_if(NodeTest test, Patterns inputs, Pattern::OpTypes roots) {
  auto matcher = [test = std::move(test), inputs = std::move(inputs)](Match& match, Use use,
                                                                      Next next) {
    PlannedNode* node = match.uses.producer(use.value);
    return node != nullptr && test(*node) && with_parts(match, {&node, 1}, [&] {
             return match_inputs(match, *node, inputs, 0, next);
           });
  };
  return Pattern(std::move(matcher), std::move(roots));
}

Pattern op(std::string_view op_type, Patterns inputs) {
  return node_if([op_type](const PlannedNode& node) { return is_operator(node, op_type); },
                 std::move(inputs), {op_type});
}

Pattern through(std::string_view op_type, Patterns inputs) {
  return Pattern([op_type, inputs = std::move(inputs)](Match& match, Use use, Next next) {
    const PlannedNode* node = match.uses.definition(use.value);
    return node != nullptr && is_operator(*node, op_type) &&
           match_inputs(match, *node, inputs, 0, next);
  });
}

Pattern commutative(std::string_view op_type, const Pattern& one, const Pattern& other) {
  const auto is_it = [op_type](const PlannedNode& node) {
    return is_operator(node, op_type) && node.node->inputs.size() == 2;
  };
  return node_if(is_it, {one, other}, {op_type}) | node_if(is_it, {other, one}, {op_type});
}

Pattern anything() {
  return Pattern([](Match& /*match*/, Use /*use*/, Next next) { return next(); });
}

Pattern constant(const Symbol& operand) {
  return Pattern(operand).where(
      [](const Match& match, Use use) { return match.uses.is_constant(use.value); });
}

Pattern operator|(const Pattern& first, const Pattern& second) {
  Pattern::OpTypes roots;
  if (!first.roots().empty() && !second.roots().empty()) {
    roots = first.roots();
    for (const std::string_view root : second.roots()) {
      if (std::ranges::count(first.roots(), root) == 0) roots.push_back(root);
    }
  }
  auto matcher = [first, second, roots](Match& match, Use use, Next next) {
    return can_give(roots, match.uses.definition(use.value)) &&
           (first(match, use, next) || second(match, use, next));
  };
  return Pattern(std::move(matcher), std::move(roots));
}

Pattern operator+(const Pattern& left, const Pattern& right) {
  return commutative("Add", left, right);
}

Pattern operator-(const Pattern& left, const Pattern& right) {
  return op("Sub", {left, right});
}

Pattern operator*(const Pattern& left, const Pattern& right) {
  return commutative("Mul", left, right);
}

Pattern operator/(const Pattern& left, const Pattern& right) {
  return op("Div", {left, right});
}

Pattern repeated(const Pattern& inner, std::size_t most, Wrapper wrap) {
  return most == 0 ? inner : wrap(repeated(inner, most - 1, wrap)) | inner;
}

bool apply_rule(const FusionRule& rule, UseDefIndex& uses) {
  bool has_fused = false;
  uses.rewrite([&](PlannedNode& root) -> std::optional<Fusion> {
    if (!can_give(rule.pattern.roots(), &root)) return std::nullopt;
    if (rule.dtypes && !rule.dtypes->contains(uses.type(output_of(root)).dtype))
      return std::nullopt;
    Match match{uses, root};
    std::optional<Fusion> fusion = fusion_at(rule, match);
    has_fused |= fusion.has_value();
    return fusion;
  });
  return has_fused;
}

}  // namespace tenon::onnx
