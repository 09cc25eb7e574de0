// The gates of the recurrent cells, with their usual activations, in f32.
#pragma once

#include <array>

#include "kernels/block.hpp"

namespace tenon::kernels {

enum class CellKind : std::uint8_t {
  Rnn,
  /// Its reset gate applies before the product of its candidate, so a step has two stages.
  Gru,
  GruResettingLast,
  Lstm,
};

/// One sequence at one step in time. Gates lie one after another, in ONNX's order.
struct GateRow {
  /// Of the hidden state, and of each gate.
  int64_t size;
  /// What the input adds to the gates.
  const float* fed;
  /// What the recurrence adds. The first of two stages leaves the update gate here, and after it
  /// the left operand of the second product.
  float* recalled;
  /// For `GruResettingLast`, the bias of the recurrence. It may be null.
  const float* bias;
  // The state, which is updated in place.
  float* hidden;
  float* memory;
  /// Gets a copy of the new hidden state.
  float* out;
};

using GateKernel = void (*)(const GateRow& row);

/// One for each stage of a step. The second may be null.
std::array<GateKernel, 2> gate_kernels(CellKind kind);

}  // namespace tenon::kernels
