// One step in time of an RNN, a GRU or an LSTM, in one direction.
#pragma once

#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {

/// An activation that a recurrent layer names in its attributes.
struct GateActivation {
  using Formula = Tensor (*)(const Tensor& x, float alpha, float beta, const Output& out);

  Tensor operator()(const Tensor& x, const Output& out = {}) const {
    return formula(x, alpha, beta, out);
  }

  Formula formula;
  float alpha;
  float beta;
};

/// Those of the first direction, then those of the second. `defaults` serve each direction.
std::vector<GateActivation> read_activations(const NodePlan& node,
                                             std::span<const std::string_view> defaults,
                                             std::size_t directions);

/// Whether each direction has the activations of those names, which take no parameters.
bool are_named(std::span<const GateActivation> activations,
               std::span<const std::string_view> names);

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
  /// If it is set, an LSTM quantizes its state and multiplies by this in place of `recurrence`.
  std::optional<Factor> quantized = {};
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
