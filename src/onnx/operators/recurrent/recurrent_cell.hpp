// One step in time of an RNN, a GRU or an LSTM, in one direction.
#pragma once

#include "onnx/operators/recurrent/gate_activation.hpp"

namespace tenon::onnx {

/// Each is [batch, hidden]. Only an LSTM has a memory, which ONNX calls its cell.
struct CellState {
  Tensor hidden;
  Tensor memory;
};

struct Cell {
  /// From `GateWeights`.
  std::vector<detail::Weights> recurrence;
  std::span<const GateActivation> activations;
  std::optional<float> clip;
  /// The bias of the recurrence, unless it came with the inputs.
  std::optional<Tensor> bias = {};
  /// [3, hidden]
  std::optional<Tensor> peepholes = {};
  bool couples_input_and_forget = false;
};

/// `fed` is what the input and the bias add to the gates, [batch, gates * hidden]. The new hidden
/// state goes to `out`.
using CellStep = CellState(const Cell& cell, const Tensor& fed, const CellState& state,
                           const Output& out);

CellStep step_rnn;
CellStep step_gru;
/// With `linear_before_reset`.
CellStep step_gru_resetting_last;
CellStep step_lstm;

}  // namespace tenon::onnx
