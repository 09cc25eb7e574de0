#include "onnx/operators/recurrent/gate_weights.hpp"

#include "io/file.hpp"
#include "onnx/operators/framework/layer_operands.hpp"

namespace tenon::onnx {
namespace {

using detail::Weights;

std::vector<Tensor> cut_up(const Tensor& weights, std::int64_t direction, GateWeights::Cut cut) {
  const Tensor matrix = weights[direction].transpose();
  if (cut == GateWeights::Cut::Whole) return {matrix};
  const std::int64_t last_gate = matrix.size(1) / 3 * 2;
  return {matrix.slice(1, {.stop = last_gate}), matrix.slice(1, {.start = last_gate})};
}

}  // namespace

GateWeights::GateWeights(NodePlan& node, std::size_t input, Cut cut)
    : input_(input), cut_(cut), packed_(std::make_shared<std::vector<std::vector<Weights>>>()) {
  const auto pack = [cut, packed = packed_](const Tensor& weights) -> std::optional<Weights> {
    if (weights.rank() != 3 || weights.size(0) > 2 || weights.numel() == 0) return std::nullopt;
    const Tensor wide = detail::aligned(weights).to(working_dtype(weights.dtype()));
    packed->assign(weights.size(0), {});
    for (std::int64_t direction = 0; direction < weights.size(0); ++direction) {
      for (const Tensor& matrix : cut_up(wide, direction, cut)) {
        const std::optional<Weights> part = detail::pack_matrix_in_own_dtype(matrix);
        if (!part) return std::nullopt;
        (*packed)[direction].push_back(*part);
      }
    }
    return Weights{.dtype = weights.dtype(), .shape = weights.shape()};
  };
  node.packs({input, pack});
}

std::vector<Weights> GateWeights::matrices(const Inputs& inputs, std::int64_t direction) const {
  if (!inputs.has(input_)) return packed_->at(direction);
  std::vector<Weights> parts;
  for (const Tensor& matrix : cut_up(inputs[input_], direction, cut_))
    parts.push_back(Weights::of(matrix));
  return parts;
}

}  // namespace tenon::onnx
