// SiLU, HardSwish and both forms of GELU: `x` times a gate, however their terms are arranged.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {
namespace {

using kernels::ActivationKind;

/// How far a match looks back from one node.
constexpr int deepest = 6;

/// The coefficients of a polynomial, from the constant up.
using Cubic = std::array<double, 4>;

Cubic scaled(Cubic cubic, double factor) {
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
  if (is_operator(node, "Div")) return scaled(left, 1 / right[0]);
  const std::optional<Cubic> square = product_of(left, left);
  if (square && right[0] == 3) return product_of(*square, left);
  return right[0] == 2 ? square : std::nullopt;
}

/// A product of a number and other values.
struct Factors {
  double number = 1;
  std::vector<ValueId> values;
  Parts parts;

  void take(const UseDefIndex& uses, PlannedNode& node, int depth) {
    parts.push_back(&node);
    for (const std::size_t side : {0, 1}) {
      const ValueId input = input_of(node, side);
      PlannedNode* inner = uses.reads(input) == 1 ? uses.producer(input) : nullptr;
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
};

/// Works out what `number * x * gate` is.
class Gate {
 public:
  Gate(const UseDefIndex& uses, ValueId x, double number) : uses_(uses), x_(x), number_(number) {}

  std::optional<ActivationKind> kind_of(ValueId gate) {
    PlannedNode* node = uses_.producer(gate);
    if (node == nullptr) return std::nullopt;
    parts.push_back(node);
    if (is_operator(*node, "Add")) return gelu_of(uses_.beside(*node, 1));
    if (is_operator(*node, "Sigmoid") && number_ == 1 && input_of(*node, 0) == x_)
      return ActivationKind::Silu;
    return is_hard_gate(*node) ? std::optional(ActivationKind::HardSwish) : std::nullopt;
  }

  Parts parts;

 private:
  std::optional<ActivationKind> gelu_of(ValueId value) {
    PlannedNode* curve = uses_.producer(value);
    if (curve == nullptr || !is_near(number_, 0.5)) return std::nullopt;
    parts.push_back(curve);
    constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (is_operator(*curve, "Erf") && is_cubic(input_of(*curve, 0), {0, 1 / std::numbers::sqrt2}))
      return ActivationKind::Gelu;
    if (is_operator(*curve, "Tanh") &&
        is_cubic(input_of(*curve, 0), {0, slope, 0, slope * 0.044715}))
      return ActivationKind::TanhGelu;
    return std::nullopt;
  }

  /// Whether the number times the node is `clamp(x / 6 + 0.5, 0, 1)`.
  bool is_hard_gate(const PlannedNode& node) {
    if (is_operator(node, "HardSigmoid")) {
      return number_ == 1 && input_of(node, 0) == x_ &&
             is_near(attribute_of<float>(node, "alpha").value_or(0.2F), 1.0 / 6) &&
             attribute_of<float>(node, "beta").value_or(0.5F) == 0.5F;
    }
    if (!is_operator(node, "Clip")) return false;
    const std::optional<kernels::ClampBounds> bounds = bounds_of(uses_, node);
    return bounds && bounds->low == 0 &&
           is_near(bounds->high * number_, 1, uses_.written_dtype(x_)) &&
           is_cubic(input_of(node, 0), scaled({0.5, 1.0 / 6}, 1 / number_));
  }

  bool is_cubic(ValueId value, const Cubic& wanted) {
    const std::optional<Cubic> found = cubic_of(value, 0);
    return found && std::ranges::equal(*found, wanted, [&](double one, double other) {
             return is_near(one, other, uses_.written_dtype(x_));
           });
  }

  std::optional<Cubic> cubic_of(ValueId value, int depth) {
    if (value == x_) return Cubic{0, 1};
    if (const std::optional<double> number = uses_.scalar(value, x_)) return Cubic{*number};
    PlannedNode* node = uses_.producer(value);
    const auto is_it = [&](std::string_view op_type) { return is_operator(*node, op_type); };
    if (node == nullptr || depth == deepest ||
        std::ranges::none_of(std::array{"Add", "Mul", "Div", "Pow"}, is_it))
      return std::nullopt;
    parts.push_back(node);
    const std::optional<Cubic> left = cubic_of(input_of(*node, 0), depth + 1);
    if (!left) return std::nullopt;
    const std::optional<Cubic> right = cubic_of(input_of(*node, 1), depth + 1);
    return right ? combined(*node, *left, *right) : std::nullopt;
  }

  const UseDefIndex& uses_;
  ValueId x_;
  double number_;
};

const char* op_type_of(ActivationKind curve) {
  if (curve == ActivationKind::Silu) return "Silu";
  return curve == ActivationKind::HardSwish ? "HardSwish" : "Gelu";
}

}  // namespace

std::optional<Fusion> match_activation(const UseDefIndex& uses, PlannedNode& last) {
  if (!Factors::multiplies(uses, last)) return std::nullopt;
  Factors factors;
  factors.take(uses, last, 0);
  if (factors.values.size() != 2) return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    const ValueId x = factors.values[side];
    Gate gate(uses, x, factors.number);
    const std::optional<ActivationKind> curve = gate.kind_of(factors.values[1 - side]);
    if (!curve) continue;
    gate.parts.insert(gate.parts.end(), factors.parts.begin(), factors.parts.end());
    Fusion fusion{op_type_of(*curve), gate.parts, {x}, activation_kernel(*curve)};
    note_activation(fusion.facts, *curve);
    return fusion;
  }
  return std::nullopt;
}

}  // namespace tenon::onnx
