#include "onnx/operators/microsoft/expert_weights.hpp"

#include "onnx/operators/framework/layer_operands.hpp"

namespace tenon::onnx {

using detail::Layout;
using std::int64_t;

ExpertWeights::ExpertWeights(NodePlan& node, std::string_view name, const Positions& positions)
    : name_(name),
      positions_(positions),
      packed_(std::make_shared<std::shared_ptr<const kernels::ExpertMatrices>>()) {
  dtype_of_all(node, {0, positions.bias});
  if (positions.scales != omitted) {
    plan_codes(node);
  } else {
    expect_dtype(node, positions.weights, name_ + "_experts_weights", node.dtype(0));
  }
  if (!node.has_input(positions.weights)) detail::malformed("{}_experts_weights is missing", name_);
  // The schema has blocks of 8 bits meet int8 tokens at every level.
  const bool rounds_left =
      block_ != 0 && (codes_.value().per_byte() == 1 || node.integer("accuracy_level", 0) == 4);
  const auto pack = [own = *this, has_bias = node.has_input(positions.bias),
                     rounds_left](Parts parts) -> std::optional<detail::Weights> {
    *own.packed_ = detail::pack_experts(own.layer_of(parts), has_bias, rounds_left);
    if (*own.packed_ == nullptr) return std::nullopt;
    return detail::Weights{.dtype = parts[0].value().dtype(), .shape = parts[0].value().shape()};
  };
  node.packs({.input = positions.weights,
              .pack = {},
              .pack_together = pack,
              .companions = {positions.scales, positions.zero_points}});
}

void ExpertWeights::plan_codes(NodePlan& node) {
  if (!node.has_input(positions_.scales)) detail::malformed("{}_scales is missing", name_);
  expect_among(node, positions_.weights, "weights", {DType::U8});
  expect_among(node, positions_.scales, "scales", real_dtypes);
  expect_among(node, positions_.zero_points, "zero points", {DType::U8});
  codes_.emplace(
      node.integer(name_ + "_expert_weight_bits", node.integer("expert_weight_bits", 4)));
  if (const int64_t block = node.integer("block_size", 0); block > 0)
    block_ = checked_block_size(block);
}

Shape ExpertWeights::unpacked_shape(const Shape& stored) const {
  expect_rank(name_ + "_experts_weights", stored, 3);
  if (stored.numel() == 0) detail::reject("{}_experts_weights {} is empty", name_, stored);
  return {stored[0], stored[1],
          detail::checked_multiply(stored[2], codes_ ? codes_->per_byte() : 1)};
}

Shape ExpertWeights::shape(const Inputs& inputs) const {
  return unpacked_shape(inputs.weights(positions_.weights).shape);
}

/// They share bytes along the last axis of the scales: that of the blocks, or else of the columns.
Layout ExpertWeights::zero_points_layout(const Tensor& zero_points, const Shape& scales) const {
  const Shape stored = codes_.value().bytes_for(scales);
  expect_shape(name_ + "_zero_points", zero_points.shape(), stored);
  if (scales.size() == 2) return Layout::contiguous(codes_.value().dtype(), {scales[1], 1});
  return codes_.value().layout({scales[1], scales[2]}, stored[2]);
}

detail::ExpertLayer ExpertWeights::layer_of(Parts parts) const {
  const Tensor& weights = parts[0].value();
  const Shape sizes = unpacked_shape(weights.shape());
  detail::ExpertLayer layer;
  for (const std::optional<Tensor>& part : parts) {
    if (part) layer.parts.push_back(part->contiguous());
  }
  if (!codes_) {
    layer.format = Layout::dense(weights.dtype(), {sizes[2], sizes[1]}, {1, 0});
    return layer;
  }
  const Tensor& scales = parts[1].value();
  const int64_t block = block_ != 0 ? block_ : sizes[2];
  const int64_t blocks = blocks_in(sizes[2], block);
  Shape expected{sizes[0], sizes[1]};
  if (blocks != 1 || scales.rank() == 3) expected.push_back(blocks);
  expect_shape(name_ + "_scales", scales.shape(), expected);
  kernels::QuantizedLayout layout{.codes = codes_->layout({sizes[1], sizes[2]}, weights.size(2)),
                                  .scales = Layout::contiguous(scales.dtype(), {sizes[1], blocks}),
                                  .zero_points = {},
                                  .blocks = {1, block},
                                  .zero = codes_->middle()};
  if (const std::optional<Tensor>& zero_points = parts[2])
    layout.zero_points = zero_points_layout(*zero_points, expected);
  layer.format = layout.permuted({1, 0});
  return layer;
}

detail::ExpertLayer ExpertWeights::layer(const Inputs& inputs, const Shape& expected) const {
  if (const Shape given = shape(inputs); given != expected)
    detail::reject("{}_experts_weights must hold {} weights, not {}", name_, expected, given);
  detail::ExpertLayer layer{.packed = *packed_};
  if (inputs.has(positions_.weights)) {
    layer =
        layer_of(std::array{inputs.optional(positions_.weights), inputs.optional(positions_.scales),
                            inputs.optional(positions_.zero_points)});
  }
  layer.bias = inputs.optional(positions_.bias);
  expect_shape(name_ + "_experts_bias", layer.bias, {expected[0], expected[1]});
  return layer;
}

}  // namespace tenon::onnx
