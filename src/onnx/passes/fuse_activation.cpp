// SiLU and both forms of GELU, with their factors multiplied in any order.
#include <algorithm>
#include <numbers>

#include "onnx/operators/elementwise.hpp"
#include "onnx/passes/wiring.hpp"

namespace tenon::onnx {
namespace {

class Matcher {
 public:
  explicit Matcher(const Wiring& wiring) : wiring_(wiring) {}

  std::vector<PlannedNode*> parts;

  /// The node of that operator that alone feeds the group through `value`. It becomes a part.
  const PlannedNode* take(ValueId value, std::string_view op_type) {
    PlannedNode* node = wiring_.maker(value, op_type);
    if (node != nullptr) parts.push_back(node);
    return node;
  }

  // Each of these gives the x of its formula, or `omitted`.

  /// `op(x)`
  ValueId function_of(ValueId value, std::string_view op_type) {
    const PlannedNode* node = take(value, op_type);
    return node != nullptr ? input_of(*node, 0) : omitted;
  }

  /// `x op number`, or the other way round for an operator that commutes.
  ValueId with_number(ValueId value, std::string_view op_type, double number) {
    const PlannedNode* node = take(value, op_type);
    const ValueId x = node != nullptr ? wiring_.beside(*node, number) : omitted;
    return op_type == "Add" || op_type == "Mul" || (node != nullptr && x == input_of(*node, 0))
               ? x
               : omitted;
  }

  /// `erf(x / sqrt(2))`
  ValueId exact_curve(ValueId value) {
    const ValueId scaled = function_of(value, "Erf");
    if (wiring_.maker(scaled, "Div") != nullptr)
      return with_number(scaled, "Div", std::numbers::sqrt2);
    return with_number(scaled, "Mul", 1 / std::numbers::sqrt2);
  }

  /// `tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))`
  ValueId tanh_curve(ValueId value) {
    const PlannedNode* sum = take(with_number(function_of(value, "Tanh"), "Mul",
                                              std::numbers::sqrt2 * std::numbers::inv_sqrtpi),
                                  "Add");
    if (sum == nullptr) return omitted;
    const std::size_t side = wiring_.maker(input_of(*sum, 1), "Mul") != nullptr ? 1 : 0;
    const ValueId x = with_number(with_number(input_of(*sum, side), "Mul", 0.044715), "Pow", 3);
    return x == input_of(*sum, 1 - side) ? x : omitted;
  }

 private:
  const Wiring& wiring_;
};

Fusion fusion_of(std::string op_type, std::vector<PlannedNode*> parts, ValueId x,
                 kernels::Curve curve) {
  return {.op_type = std::move(op_type),
          .parts = std::move(parts),
          .inputs = {x},
          .kernel = activation_kernel(curve),
          .activation = curve};
}

std::optional<Fusion> match_silu(const Wiring& wiring, const PlannedNode& last) {
  for (const std::size_t side : {0, 1}) {
    Matcher matcher(wiring);
    const ValueId x = input_of(last, 1 - side);
    if (matcher.function_of(input_of(last, side), "Sigmoid") != x) continue;
    return fusion_of("Silu", matcher.parts, x, kernels::Curve::Silu);
  }
  return std::nullopt;
}

/// `x * 0.5 * (1 + curve(x))`, where the factors are in that order.
std::optional<Fusion> match_gelu(const Wiring& wiring, const std::array<ValueId, 3>& factors,
                                 PlannedNode* inner) {
  const auto& [x, half, gate] = factors;
  if (wiring.scalar(half, x) != 0.5) return std::nullopt;
  Matcher matcher(wiring);
  const ValueId curve = matcher.with_number(gate, "Add", 1);
  const bool is_exact = wiring.maker(curve, "Erf") != nullptr;
  if ((is_exact ? matcher.exact_curve(curve) : matcher.tanh_curve(curve)) != x) return std::nullopt;
  std::ranges::reverse(matcher.parts);
  matcher.parts.push_back(inner);
  return fusion_of("Gelu", matcher.parts, x,
                   is_exact ? kernels::Curve::Gelu : kernels::Curve::TanhGelu);
}

}  // namespace

std::optional<Fusion> match_activation(const Wiring& wiring, const PlannedNode& last) {
  if (!is_operator(last, "Mul")) return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    PlannedNode* inner = wiring.maker(input_of(last, side), "Mul");
    if (inner == nullptr) continue;
    std::array factors{input_of(*inner, 0), input_of(*inner, 1), input_of(last, 1 - side)};
    std::ranges::sort(factors);
    do {
      if (std::optional<Fusion> fusion = match_gelu(wiring, factors, inner)) return fusion;
    } while (std::ranges::next_permutation(factors).found);
  }
  return match_silu(wiring, last);
}

}  // namespace tenon::onnx
