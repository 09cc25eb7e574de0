// The walk of a recurrent layer through a whole sequence, in f32.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/execution/step.hpp"
#include "kernels/recurrent/gates.hpp"

namespace tenon::kernels {

class PackedWeights;

/// Of an LSTM's matrix of bytes. At each step the hidden state is quantized too, with one scale for
/// the whole batch.
struct RecurrentQuantization {
  /// The places among the inputs of two lists, with a value for each column.
  std::size_t scales;
  std::size_t zero_points;
  /// Of the matrix and its zero points.
  DType dtype;
};

struct RecurrentDirection {
  /// One for each stage of a step: [hidden, the gates of that stage].
  std::vector<std::shared_ptr<const PackedWeights>> matrices;
  bool is_reversed;
  std::optional<RecurrentQuantization> quantization = {};
};

/// All operands are contiguous, and all but the lengths and zero points are f32. The inputs of the
/// step are what the layer's input adds to the gates, as [steps, batch, gates * hidden] for each
/// direction, and then those below that have a place. Its outputs are the history, which is [steps,
/// directions, batch, hidden], the last hidden state and, for an LSTM, the last memory.
struct Recurrence {
  /// The place of an input that is not given.
  static constexpr std::size_t absent = 0;
  /// Of the sequences that are walked together, and so of the batch if it is quantized.
  static constexpr int64_t most_rows = 48;

  CellKind kind;
  std::vector<RecurrentDirection> directions;
  int64_t steps;
  int64_t batch;
  int64_t gates;
  int64_t hidden;
  /// [directions, 2, gates * hidden], of which `GruResettingLast` reads the second halves.
  std::size_t bias = absent;
  /// [batch], as i64. A sequence gives zeros past its length, and with no step a last state of 0.
  std::size_t lengths = absent;
  // Like the last states, these are [directions, batch, hidden].
  std::size_t initial_hidden = absent;
  std::size_t initial_memory = absent;
};

StepPointer prepare_recurrence(Recurrence recurrence);

/// Throws unless a sequence of a batch with so many steps can have that length.
void check_sequence_length(int64_t length, int64_t steps);

}  // namespace tenon::kernels
