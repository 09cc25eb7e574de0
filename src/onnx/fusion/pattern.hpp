// Patterns of nodes, written as formulas: `x * op("Sigmoid", {x})`. A pattern describes a value and
// what produces it, so it is rooted at the last node of a group. Matching backtracks: a pattern
// calls its continuation for each way in which it matches, until that accepts one.
#pragma once

#include <concepts>

#include "onnx/passes/use_def.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {

/// A name for a value. Wherever it occurs in a pattern, it is the same value.
struct Symbol {
  std::string_view name;
  /// Whether each occurrence may be another value instead.
  bool is_list = false;
};

/// What a pattern has matched so far.
struct Match {
  /// `omitted` if it is not bound.
  ValueId operator[](const Symbol& symbol) const;
  bool has(const Symbol& symbol) const { return (*this)[symbol] != omitted; }
  /// The producer of a value that `Pattern::as` named.
  PlannedNode& node(const Symbol& symbol) const { return *uses.definition((*this)[symbol]); }
  /// The input of the node that is an operand of that name, or `omitted`.
  ValueId input(const PlannedNode& consumer, const Symbol& symbol) const;

  const UseDefIndex& uses;
  PlannedNode& root;
  /// The nodes to be replaced. A builder gets them in order, without repeats.
  Parts parts = {};
  /// The symbols that are leaves of the pattern, and those that `Pattern::as` bound.
  std::vector<NamedOperand> operands = {};
  std::vector<NamedOperand> intermediates = {};
  /// How often it has taken nodes, also those that it gave back.
  std::size_t steps = 0;
};

/// A value as a node reads it, with the input of that node against which it broadcasts.
struct Use {
  ValueId value;
  ValueId beside = omitted;
};

class Pattern {
 public:
  /// The rest of the match. It says whether that succeeded.
  using Next = detail::FunctionRef<bool()>;
  /// It must leave the match as it found it.
  using Matcher = std::function<bool(Match&, Use, Next)>;
  using Guard = std::function<bool(const Match&, Use)>;
  using NodeGuard = std::function<bool(const Match&, const PlannedNode&)>;

  using OpTypes = std::vector<std::string_view>;

  /// If there are `roots`, it matches only a value that one of those operators gives.
  explicit Pattern(Matcher matcher, OpTypes roots = {})
      : matcher_(std::make_shared<Matcher>(std::move(matcher))), roots_(std::move(roots)) {}
  /// Any value, which becomes an operand of the fused node. An optional input may be omitted.
  Pattern(const Symbol& operand);
  /// A constant with one element, which is that number and adds no axis.
  Pattern(double number);

  bool operator()(Match& match, Use use, Next next) const { return (*matcher_)(match, use, next); }

  const OpTypes& roots() const { return roots_; }

  /// Names its value. Where it occurs again, it is that value.
  Pattern as(const Symbol& intermediate) const;
  /// Only if the guard then holds of its value, or of the node that gives it.
  Pattern where(Guard guard) const;
  Pattern where(NodeGuard guard) const;

 private:
  std::shared_ptr<const Matcher> matcher_;
  OpTypes roots_;
};

using Patterns = std::vector<Pattern>;
using NodeTest = std::function<bool(const PlannedNode&)>;

/// A node that passes the test, and whose leading inputs match.
Pattern node_if(NodeTest test, Patterns inputs, Pattern::OpTypes roots = {});
/// The same for an operator of the default domain.
Pattern op(std::string_view op_type, Patterns inputs);
/// The same for a node that the fusion only looks through, and that may be folded. It stays for its
/// other consumers, or to be pruned.
Pattern through(std::string_view op_type, Patterns inputs);
/// A node with just these two inputs, in either order.
Pattern commutative(std::string_view op_type, const Pattern& one, const Pattern& other);

/// Any value, which gets no name.
Pattern anything();
/// An operand that is constant.
Pattern constant(const Symbol& operand);

/// The first, or else the second.
Pattern operator|(const Pattern& first, const Pattern& second);
Pattern operator+(const Pattern& left, const Pattern& right);
Pattern operator-(const Pattern& left, const Pattern& right);
Pattern operator*(const Pattern& left, const Pattern& right);
Pattern operator/(const Pattern& left, const Pattern& right);

using Wrapper = detail::FunctionRef<Pattern(const Pattern&)>;

/// `inner`, wrapped up to `most` times. More come first.
Pattern repeated(const Pattern& inner, std::size_t most, Wrapper wrap);

/// For matchers: calls `next` while these nodes are parts too.
bool with_parts(Match& match, std::span<PlannedNode* const> parts, Pattern::Next next);

/// A half could not hold the constants that some fusions work out.
inline constexpr DTypeSet only_f32{DType::F32};
inline constexpr DTypeSet computed_in_f32 = only_f32 | dtypes::halves;

struct FusionRule {
  Pattern pattern;
  /// It is called only if nothing outside uses an intermediate, and no operand is one. If it
  /// refuses, matching goes on.
  std::function<std::optional<Fusion>(const Match&)> build;
  /// Of the root's output. Any, if it is not set.
  std::optional<DTypeSet> dtypes = {};
  /// Whether the match with the earliest node wins, and not the first that is found. So a sum of
  /// two products goes to the one that runs first.
  bool prefers_earliest = false;
};

/// Fuses wherever the rule matches. Later roots are tried first, so the longest match wins.
/// Says whether it did anywhere.
bool apply_rule(const FusionRule& rule, UseDefIndex& uses);

}  // namespace tenon::onnx
