#include "onnx/operators/recurrent/gate_weights.hpp"

#include "io/file.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::Weights;

std::vector<Tensor> cut_up(const Tensor& weights, std::int64_t direction, GateWeights::Cut cut) {
  if (is_integer(weights.dtype())) return {weights[direction]};
  const Tensor matrix = weights[direction].transpose();
  if (cut == GateWeights::Cut::Whole) return {matrix};
  const std::int64_t last_gate = matrix.size(1) / 3 * 2;
  return {matrix.slice(1, {.stop = last_gate}), matrix.slice(1, {.start = last_gate})};
}

}  // namespace

GateWeights::GateWeights(NodePlan& node, const FactorInputs& positions, Cut cut)
    : positions_(positions),
      cut_(cut),
      packed_(std::make_shared<std::vector<std::vector<Weights>>>()) {
  if (is_quantized()) {
    check_factor(node, positions, byte_integers);
    if (!node.has_input(positions.scale) || !node.has_input(positions.zero_point))
      detail::malformed("its weights must have a scale and a zero point");
    dtype_of_all(node, {0, positions.scale});
    node.uses(Op::DotGeneral, node.dtype(positions.values));
  }
  const auto pack = [cut, packed = packed_](const Tensor& weights) -> std::optional<Weights> {
    if (weights.rank() != 3 || weights.size(0) > 2 || weights.numel() == 0) return std::nullopt;
    const Tensor wide = is_integer(weights.dtype())
                            ? weights
                            : detail::aligned(weights).to(working_dtype(weights.dtype()));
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
  node.packs({positions.values, pack});
}

void GateWeights::check(const Inputs& inputs, std::string_view name, const Shape& sizes) const {
  if (!is_quantized()) return expect_shape(name, shape(inputs), sizes);
  expect_shape(name, shape(inputs), {sizes[0], sizes[2], sizes[1]});
  for (const std::size_t input : {positions_.scale, positions_.zero_point}) {
    const Shape& given = inputs[input].shape();
    if (given == Shape{sizes[0]} || given == Shape{sizes[0], sizes[1]}) continue;
    detail::reject(
        "the scale and zero point of {0} must have the shape [{1}] or [{1}, {2}], not {3}", name,
        sizes[0], sizes[1], given);
  }
}

std::vector<Weights> GateWeights::matrices(const Inputs& inputs, std::int64_t direction) const {
  if (!inputs.has(positions_.values)) return packed_->at(direction);
  std::vector<Weights> parts;
  for (const Tensor& matrix : cut_up(inputs[positions_.values], direction, cut_))
    parts.push_back(Weights::of(matrix));
  return parts;
}

Factor GateWeights::factor(const Inputs& inputs, std::int64_t direction) const {
  return {matrices(inputs, direction)[0], inputs[positions_.zero_point][direction],
          inputs[positions_.scale][direction]};
}

Tensor GateWeights::project(const Inputs& inputs, std::int64_t direction, const Tensor& x,
                            const std::optional<Tensor>& bias) const {
  if (is_quantized()) {
    return multiply_factors(Factor::quantized(x.contiguous()), factor(inputs, direction),
                            {.shift = bias});
  }
  const Weights weights = matrices(inputs, direction)[0];
  const Tensor sums = empty({x.size(0), x.size(1), weights.shape[1]}, working_dtype(x.dtype()));
  if (weights.dtype == sums.dtype())
    return detail::linear(x, weights, {.addend = bias}, into(sums));
  copy(bias ? Operand(*bias) : Operand(0), into(sums));
  return dot_general(x, weights.tensor.value(), {2, 0}, {.beta = 1}, into(sums));
}

}  // namespace tenon::onnx
