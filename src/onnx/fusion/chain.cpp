// Any connected elementwise nodes with one result, which then pass over their elements once.
#include <algorithm>
#include <unordered_map>

#include "onnx/fusion/rules.hpp"
#include "ops/elementwise/expression.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

/// All that a chain reads lives until it runs, and a longer one would need several passes anyway.
constexpr std::size_t most_links = 24;

struct Link {
  ChainFormula formula;
  std::vector<ValueId> inputs;
  ValueId output;
  DType dtype;
};

/// The formulas of a chain's values, for the shapes of one run.
class Chain {
 public:
  explicit Chain(const Operands& operands) : operands_(operands) {}

  std::optional<Tensor> run(const std::vector<Link>& links) {
    for (const Link& link : links) {
      Expression result = apply(link);
      if (!result.shape()) return std::nullopt;
      if (settle_smaller_inputs(link, result.shape()->numel())) result = apply(link);
      formulas_.emplace(link.output, std::move(result));
      pending_.emplace(link.output, link.dtype);
    }
    return formulas_.at(links.back().output).evaluate(links.back().dtype);
  }

 private:
  /// Each link rounds to its own dtype, as its node does.
  Expression apply(const Link& link) {
    std::vector<Expression> arguments;
    arguments.reserve(link.inputs.size());
    for (const ValueId id : link.inputs) {
      if (!formulas_.contains(id))
        formulas_.emplace(id, id == omitted ? Expression(0) : Expression(operands_[id]));
      arguments.push_back(formulas_.at(id));
    }
    return link.formula(arguments).to(link.dtype);
  }

  /// Computes the inputs that the link broadcasts, at their own size. Says whether there were any.
  bool settle_smaller_inputs(const Link& link, std::int64_t count) {
    bool has_settled = false;
    for (const ValueId id : link.inputs) {
      Expression& formula = formulas_.at(id);
      if (!pending_.contains(id) || formula.shape()->numel() == count) continue;
      formula = Expression(formula.evaluate(pending_.extract(id).mapped()));
      has_settled = true;
    }
    return has_settled;
  }

  const Operands& operands_;
  std::unordered_map<ValueId, Expression> formulas_;
  /// The dtypes of the values that no tensor holds yet.
  std::unordered_map<ValueId, DType> pending_;
};

/// Arithmetic on shapes costs nothing in a warm run, unless it is joined to something that does.
bool can_join(const UseDefIndex& uses, const PlannedNode& planned) {
  const auto is_plain = [&](ValueId id) {
    return id == omitted || (uses.type(id).kind == ValueKind::Tensor &&
                             dtypes::ordered.contains(uses.type(id).dtype));
  };
  return planned.facts.formula && !planned.facts.copy &&
         !uses.is_shape_constant(output_of(planned)) && is_plain(output_of(planned)) &&
         std::ranges::all_of(planned.node->inputs, is_plain);
}

/// A node joins once all its consumers have.
Parts chain_ending_in(const UseDefIndex& uses, PlannedNode& last) {
  Parts parts{&last};
  std::unordered_map<ValueId, std::size_t> inner_uses;
  for (std::size_t next = 0; next < parts.size(); ++next) {
    for (const ValueId input : parts[next]->node->inputs) {
      PlannedNode* producer = uses.producer(input);
      if (producer == nullptr || !can_join(uses, *producer)) continue;
      if (++inner_uses[input] == uses.use_count(input) && parts.size() < most_links)
        parts.push_back(producer);
    }
  }
  return parts;
}

bool match_chain(Match& match, Use /*use*/, Pattern::Next next) {
  if (!can_join(match.uses, match.root)) return false;
  const Parts parts = chain_ending_in(match.uses, match.root);
  return parts.size() > 1 && with_parts(match, parts, next);
}

Fusion build_chain(const Match& match) {
  std::vector<Link> links;
  for (const PlannedNode* part : match.parts) {
    const ValueId output = output_of(*part);
    links.push_back(
        {part->facts.formula, part->node->inputs, output, match.uses.type(output).dtype});
  }
  const auto run = [links = std::move(links)](const Operands& operands) {
    return Chain(operands).run(links);
  };
  Fusion fusion =
      fusion_with(match.uses, match.parts, "Elementwise", run, {{"stages", op_types(match.parts)}});
  for (const ValueId input : fusion.inputs) fusion.operands.push_back({"input", input});
  return fusion;
}

}  // namespace

FusionRule chain_rule() {
  return {Pattern(match_chain), build_chain};
}

}  // namespace tenon::onnx
