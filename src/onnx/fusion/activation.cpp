// SiLU, HardSwish and both forms of GELU: the input times a gate, however their terms are arranged.
#include <algorithm>
#include <numbers>

#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {
namespace {

using kernels::ActivationKind;

constexpr Symbol kind{"kind"};

/// How far a match looks back from one node.
constexpr int deepest = 6;

/// The coefficients of a polynomial, from the constant up.
using Cubic = std::array<double, 4>;

Cubic scaled_cubic(Cubic cubic, double factor) {
  for (double& coefficient : cubic) coefficient *= factor;
  return cubic;
}

std::optional<Cubic> product_of(const Cubic& left, const Cubic& right) {
  Cubic result{};
  for (std::size_t first = 0; first < left.size(); ++first) {
    for (std::size_t second = 0; second < right.size(); ++second) {
      const double term = left[first] * right[second];
      if (term == 0) continue;
      if (first + second >= result.size()) return std::nullopt;
      result[first + second] += term;
    }
  }
  return result;
}

std::optional<Cubic> combined(const PlannedNode& node, Cubic left, const Cubic& right) {
  if (is_operator(node, "Mul")) return product_of(left, right);
  if (is_operator(node, "Add")) {
    std::ranges::transform(left, right, left.begin(), std::plus());
    return left;
  }
  if (right != Cubic{right[0]}) return std::nullopt;
  if (is_operator(node, "Div")) return scaled_cubic(left, 1 / right[0]);
  const std::optional<Cubic> square = product_of(left, left);
  if (square && right[0] == 3) return product_of(*square, left);
  return right[0] == 2 ? square : std::nullopt;
}

/// A product of a number and other values.
struct Factors {
  Factors(const UseDefIndex& uses, PlannedNode& node) { take(uses, node, 0); }

  void take(const UseDefIndex& uses, PlannedNode& node, int depth) {
    parts.push_back(&node);
    for (const std::size_t side : {0, 1}) {
      const ValueId input = input_of(node, side);
      PlannedNode* inner = uses.use_count(input) == 1 ? uses.producer(input) : nullptr;
      if (const std::optional<double> found = uses.scalar(input, input_of(node, 1 - side))) {
        number *= side == 1 && is_operator(node, "Div") ? 1 / *found : *found;
      } else if (inner != nullptr && depth < deepest && multiplies(uses, *inner)) {
        take(uses, *inner, depth + 1);
      } else {
        values.push_back(input);
      }
    }
  }

  static bool multiplies(const UseDefIndex& uses, const PlannedNode& node) {
    return is_operator(node, "Mul") ||
           (is_operator(node, "Div") && uses.scalar(input_of(node, 1), input_of(node, 0)));
  }

  double number = 1;
  std::vector<ValueId> values;
  Parts parts;
};

/// `number * x * gate`, in any order and with any number.
Pattern gated(const Pattern& gate) {
  return Pattern(
      [gate, input = Pattern(roles::input)](Match& match, Use /*use*/, Pattern::Next next) {
        if (!Factors::multiplies(match.uses, match.root)) return false;
        const Factors factors(match.uses, match.root);
        const auto has_x_at = [&](std::size_t side) {
          return input(match, {factors.values[side]},
                       [&] { return gate(match, {factors.values[1 - side]}, next); });
        };
        return factors.values.size() == 2 &&
               with_parts(match, factors.parts, [&] { return has_x_at(0) || has_x_at(1); });
      },
      {"Mul", "Div"});
}

/// The number in `gated`.
double overall_factor(const Match& match) {
  return Factors(match.uses, match.root).number;
}

/// The value as a polynomial in the input. Its nodes are added to `parts`.
std::optional<Cubic> cubic_of(const Match& match, ValueId value, int depth, Parts& parts) {
  if (value == match[roles::input]) return Cubic{0, 1};
  if (const std::optional<double> number = match.uses.scalar(value, match[roles::input]))
    return Cubic{*number};
  PlannedNode* node = match.uses.producer(value);
  if (node == nullptr || depth == deepest || !is_one_of(*node, {"Add", "Mul", "Div", "Pow"}))
    return std::nullopt;
  parts.push_back(node);
  const std::optional<Cubic> left = cubic_of(match, input_of(*node, 0), depth + 1, parts);
  if (!left) return std::nullopt;
  const std::optional<Cubic> right = cubic_of(match, input_of(*node, 1), depth + 1, parts);
  return right ? combined(*node, *left, *right) : std::nullopt;
}

/// Any arithmetic that gives this polynomial in the input, perhaps over the number in `gated`.
Pattern cubic(const Cubic& coefficients, bool is_over_factor = false) {
  return Pattern([=](Match& match, Use use, Pattern::Next next) {
    Parts parts;
    const std::optional<Cubic> found = cubic_of(match, use.value, 0, parts);
    const Cubic wanted = scaled_cubic(coefficients, is_over_factor ? 1 / overall_factor(match) : 1);
    const auto agree = [&](double one, double other) {
      return is_near(one, other, match.uses.written_dtype(match[roles::input]));
    };
    return found && std::ranges::equal(*found, wanted, agree) && with_parts(match, parts, next);
  });
}

/// Whether the number in `gated` and the kind's own parameters are those of its activation.
bool is_standard_gate(const Match& match, const PlannedNode& node) {
  const double factor = overall_factor(match);
  if (is_operator(node, "Sigmoid")) return factor == 1;
  if (is_operator(node, "HardSigmoid")) {
    return factor == 1 && is_near(attribute_of<float>(node, "alpha").value_or(0.2F), 1.0 / 6) &&
           attribute_of<float>(node, "beta").value_or(0.5F) == 0.5F;
  }
  if (!is_operator(node, "Clip")) return is_near(factor, 0.5);
  const std::optional<kernels::ClampBounds> bounds = bounds_of(match.uses, node);
  return bounds && bounds->low == 0 &&
         is_near(bounds->high * factor, 1, match.uses.written_dtype(match[roles::input]));
}

Fusion activation_fusion(const Match& match, std::string op_type, ActivationKind kind) {
  Fusion fusion{std::move(op_type), {match[roles::input]}, activation_kernel(kind)};
  if (kind == ActivationKind::TanhGelu) fusion.parameters = {{"approximate", "tanh"}};
  note_activation(fusion.facts, kind);
  return fusion;
}

std::optional<Fusion> build_activation(const Match& match) {
  const PlannedNode& node = match.node(kind);
  if (!is_standard_gate(match, node)) return std::nullopt;
  if (is_operator(node, "Sigmoid")) return activation_fusion(match, "Silu", ActivationKind::Silu);
  if (is_operator(node, "Erf")) return activation_fusion(match, "Gelu", ActivationKind::Gelu);
  if (is_operator(node, "Tanh")) return activation_fusion(match, "Gelu", ActivationKind::TanhGelu);
  return activation_fusion(match, "HardSwish", ActivationKind::HardSwish);
}

}  // namespace

FusionRule activation_rule() {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Pattern sigmoid = op("Sigmoid", {roles::input}) | op("HardSigmoid", {roles::input}) |
                          op("Clip", {cubic({0.5, 1.0 / 6}, true)});
  const Pattern odd_curve = op("Erf", {cubic({0, 1 / std::numbers::sqrt2})}) |
                            op("Tanh", {cubic({0, slope, 0, slope * 0.044715})});
  return {gated(sigmoid.as(kind) | (odd_curve.as(kind) + cubic({1}))), build_activation,
          computed_in_f32};
}

}  // namespace tenon::onnx
