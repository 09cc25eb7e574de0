#include "onnx/operators/recurrent/recurrent_cell.hpp"

#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"

namespace tenon::onnx {
namespace {

using detail::linear;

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
  const Tensor sums = linear(state.hidden, cell.recurrence[0], {.addend = fed});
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
