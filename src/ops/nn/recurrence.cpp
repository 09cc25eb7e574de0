#include "ops/nn/recurrence.hpp"

#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

Op row_of(kernels::CellKind kind) {
  if (kind == kernels::CellKind::Rnn) return Op::Rnn;
  return kind == kernels::CellKind::Lstm ? Op::Lstm : Op::Gru;
}

std::array<Tensor, 3> recur(const RecurrentLayer& layer, const Output& out) {
  const Op op = row_of(layer.kind);
  const Tensor& fed = layer.directions[0].fed;
  const Capability& row = supported_row(to_string(op), op, fed.dtype());
  const std::int64_t hidden = layer.directions[0].matrices[0].shape[0];
  kernels::Recurrence walk{.kind = layer.kind,
                           .directions = {},
                           .steps = fed.size(0),
                           .batch = fed.size(1),
                           .gates = fed.size(2) / hidden,
                           .hidden = hidden};
  std::vector<Tensor> inputs;
  for (const RecurrentLayer::Direction& direction : layer.directions) {
    inputs.push_back(direction.fed);
    walk.directions.push_back({.matrices = {}, .is_reversed = direction.is_reversed});
    for (const Weights& matrix : direction.matrices)
      walk.directions.back().matrices.push_back(matrix.packed);
  }
  const auto place = [&](const std::optional<Tensor>& operand) {
    if (operand) inputs.push_back(*operand);
    return operand ? inputs.size() - 1 : kernels::Recurrence::absent;
  };
  for (std::size_t index = 0; index < layer.directions.size(); ++index) {
    const auto& [own_fed, matrices, is_reversed, scales, zero_points] = layer.directions[index];
    if (!scales) continue;
    walk.directions[index].quantization = {
        .scales = place(scales->broadcast_to({fed.size(2)}).contiguous()),
        .zero_points = place(zero_points.value().broadcast_to({fed.size(2)}).contiguous()),
        .dtype = matrices[0].dtype};
  }
  walk.bias = place(layer.bias);
  walk.lengths = place(layer.lengths);
  walk.initial_hidden = place(layer.hidden);
  walk.initial_memory = place(layer.memory);
  const Shape state{std::ssize(layer.directions), walk.batch, hidden};
  const std::array last{new_result(DType::F32, state),
                        op == Op::Lstm ? new_result(DType::F32, state) : Tensor()};
  const Tensor history =
      dispatch({.name = {},
                .row = row,
                .inputs = inputs,
                .shape = {walk.steps, state[0], state[1], hidden},
                .other_results = std::span(last).first(op == Op::Lstm ? 2 : 1)},
               out, [&](const Signature&) { return kernels::prepare_recurrence(std::move(walk)); });
  return {history, last[0], last[1]};
}

}  // namespace tenon::detail
