#include "onnx/operators/recurrent/recurrent_cell.hpp"

#include <cctype>

#include "tenon/ops/activation.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/math.hpp"

namespace tenon::onnx {
namespace {

using detail::linear;

template <Tensor (*Function)(const Tensor&, const Output&)>
Tensor plain(const Tensor& x, float /*alpha*/, float /*beta*/, const Output& out) {
  return Function(x, out);
}

Tensor softsign(const Tensor& x, const Output& out) {
  return div(x, add(abs(x), 1), out);
}

Tensor affine(const Tensor& x, float alpha, float beta, const Output& out) {
  return add(mul(x, alpha), beta, out);
}

Tensor leaky(const Tensor& x, float alpha, float /*beta*/, const Output& out) {
  return leaky_relu(x, {.negative_slope = alpha}, out);
}

Tensor thresholded(const Tensor& x, float alpha, float /*beta*/, const Output& out) {
  return where(less(x, alpha), 0, x, out);
}

Tensor scaled_tanh(const Tensor& x, float alpha, float beta, const Output& out) {
  return mul(tanh(mul(x, beta)), alpha, out);
}

Tensor hard_sigmoid(const Tensor& x, float alpha, float beta, const Output& out) {
  return clamp(affine(x, alpha, beta, {}), 0, 1, out);
}

Tensor elu(const Tensor& x, float alpha, float /*beta*/, const Output& out) {
  return where(less(x, 0), mul(expm1(x), alpha), x, out);
}

struct Definition {
  std::string_view name;
  GateActivation::Formula formula;
  /// The defaults of the parameters that it has.
  std::optional<float> alpha = {};
  std::optional<float> beta = {};
};

constexpr auto definitions = std::to_array<Definition>({
    {"Relu", plain<relu>},
    {"Tanh", plain<tanh>},
    {"Sigmoid", plain<sigmoid>},
    {"Affine", affine, 1.0F, 0.0F},
    {"LeakyRelu", leaky, 0.01F},
    {"ThresholdedRelu", thresholded, 1.0F},
    {"ScaledTanh", scaled_tanh, 1.0F, 1.0F},
    {"HardSigmoid", hard_sigmoid, 0.2F, 0.5F},
    {"Elu", elu, 1.0F},
    {"Softsign", plain<softsign>},
    {"Softplus", plain<softplus>},
});

/// Exporters differ in how they capitalise the names.
const Definition& definition_of(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const Definition& definition : definitions) {
    if (std::ranges::equal(definition.name, name, {}, lower, lower)) return definition;
  }
  detail::malformed("{} is not an activation of a recurrent layer", detail::quoted(name));
}

/// The alphas or the betas. Only an activation that has the parameter uses one up.
class Parameters {
 public:
  Parameters(const NodePlan& node, std::string_view name)
      : values_(node.attribute<std::vector<float>>(name).value_or(std::vector<float>())) {}

  float next(std::optional<float> usual) {
    if (!usual) return 0;
    return used_ < values_.size() ? values_[used_++] : *usual;
  }

 private:
  std::vector<float> values_;
  std::size_t used_ = 0;
};

Tensor activate(const Cell& cell, std::size_t which, const Tensor& x, const Output& out = {}) {
  return cell.activations[which](cell.clip ? clamp(x, -*cell.clip, *cell.clip) : x, out);
}

/// The columns of `count` gates, from the gate `first` on.
Tensor gates(const Tensor& all, const CellState& state, std::int64_t first,
             std::int64_t count = 1) {
  const std::int64_t width = state.hidden.size(1);
  return all.slice(1, {first * width, (first + count) * width});
}

CellState blend(const Tensor& update, const Tensor& candidate, const CellState& state,
                const Output& out) {
  return {add(mul(sub(1, update), candidate), mul(update, state.hidden), out), {}};
}

// The order of an LSTM's gates, in its weights and its peepholes.
constexpr std::int64_t input_gate = 0;
constexpr std::int64_t output_gate = 1;
constexpr std::int64_t forget_gate = 2;
constexpr std::int64_t candidate_gate = 3;

}  // namespace

std::vector<GateActivation> read_activations(const NodePlan& node,
                                             std::span<const std::string_view> defaults,
                                             std::size_t directions) {
  const std::size_t count = defaults.size() * directions;
  const auto names =
      node.attribute<std::vector<std::string>>("activations").value_or(std::vector<std::string>());
  // RNN's own default lists both directions, even for a node that has one.
  if (!names.empty() && names.size() != count && names.size() != 2 * defaults.size())
    detail::malformed("it must have {} activations, not {}", count, names.size());
  Parameters alphas(node, "activation_alpha");
  Parameters betas(node, "activation_beta");
  std::vector<GateActivation> activations;
  for (std::size_t index = 0; index < count; ++index) {
    const Definition& found =
        definition_of(names.empty() ? defaults[index % defaults.size()] : names[index]);
    activations.push_back({found.formula, alphas.next(found.alpha), betas.next(found.beta)});
  }
  return activations;
}

bool are_named(std::span<const GateActivation> activations,
               std::span<const std::string_view> names) {
  for (std::size_t index = 0; index < activations.size(); ++index) {
    if (activations[index].formula != definition_of(names[index % names.size()]).formula)
      return false;
  }
  return true;
}

CellState step_rnn(const Cell& cell, const Tensor& fed, const CellState& state, const Output& out) {
  return {activate(cell, 0, linear(state.hidden, cell.recurrence[0], {.addend = fed}), out), {}};
}

CellState step_gru(const Cell& cell, const Tensor& fed, const CellState& state, const Output& out) {
  const Tensor opened = activate(
      cell, 0, linear(state.hidden, cell.recurrence[0], {.addend = gates(fed, state, 0, 2)}));
  const Tensor reset = mul(gates(opened, state, 1), state.hidden);
  const Tensor candidate = linear(reset, cell.recurrence[1], {.addend = gates(fed, state, 2)});
  return blend(gates(opened, state, 0), activate(cell, 1, candidate), state, out);
}

CellState step_gru_resetting_last(const Cell& cell, const Tensor& fed, const CellState& state,
                                  const Output& out) {
  const Tensor recalled = linear(state.hidden, cell.recurrence[0], {.addend = cell.bias});
  const Tensor opened =
      activate(cell, 0, add(gates(fed, state, 0, 2), gates(recalled, state, 0, 2)));
  const Tensor reset = mul(gates(opened, state, 1), gates(recalled, state, 2));
  const Tensor candidate = add(gates(fed, state, 2), reset);
  return blend(gates(opened, state, 0), activate(cell, 1, candidate), state, out);
}

CellState step_lstm(const Cell& cell, const Tensor& fed, const CellState& state,
                    const Output& out) {
  const Tensor sums = cell.quantized ? multiply_factors(Factor::quantized(state.hidden),
                                                        *cell.quantized, {.epilogue = {{fed}}})
                                     : linear(state.hidden, cell.recurrence[0], {.addend = fed});
  // Without peepholes no gate waits for the new memory, so one pass opens all three.
  const Tensor opened = cell.peepholes ? Tensor() : activate(cell, 0, gates(sums, state, 0, 3));
  const auto open = [&](std::int64_t gate, const Tensor& memory) {
    if (!cell.peepholes) return gates(opened, state, gate);
    return activate(cell, 0, add(gates(sums, state, gate), mul((*cell.peepholes)[gate], memory)));
  };
  const Tensor input = open(input_gate, state.memory);
  const Tensor forget =
      cell.couples_input_and_forget ? sub(1, input) : open(forget_gate, state.memory);
  const Tensor memory = mul(forget, state.memory);
  mul(input, activate(cell, 1, gates(sums, state, candidate_gate)), accumulate_into(memory));
  // The clip bounds the sums of the gates, and not the memory.
  return {mul(open(output_gate, memory), cell.activations[2](memory), out), memory};
}

}  // namespace tenon::onnx
