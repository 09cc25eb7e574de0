// RNN, GRU and LSTM cells with their usual activations, through a whole sequence in one step.
#pragma once

#include <optional>
#include <vector>

#include "kernels/recurrent/recurrence.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// The operands of `kernels::Recurrence`, with a step and a sequence at least.
struct RecurrentLayer {
  struct Direction {
    /// What the input adds to the gates.
    Tensor fed;
    /// From `pack_matrix_in_own_dtype`.
    std::vector<Weights> matrices;
    bool is_reversed = false;
    /// For a matrix of bytes: one of each, or one for each of its columns.
    std::optional<Tensor> scales = {};
    std::optional<Tensor> zero_points = {};
  };

  kernels::CellKind kind;
  std::vector<Direction> directions = {};
  std::optional<Tensor> bias = {};
  std::optional<Tensor> lengths = {};
  std::optional<Tensor> hidden = {};
  std::optional<Tensor> memory = {};
};

Op row_of(kernels::CellKind kind);

/// The history, which goes to `out`; the last hidden state; and an LSTM's last memory.
std::array<Tensor, 3> recur(const RecurrentLayer& layer, const Output& out = {});

}  // namespace tenon::detail
