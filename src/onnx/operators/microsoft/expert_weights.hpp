// One of the two layers of a MoE or QMoE node.
#pragma once

#include "onnx/operators/microsoft/block_codes.hpp"
#include "ops/experts/experts.hpp"

namespace tenon::onnx {

/// Its weights are [experts, columns, depth]. If they are constant they are packed.
class ExpertWeights {
 public:
  /// Only quantized weights have the last two.
  struct Positions {
    std::size_t weights;
    std::size_t bias;
    std::size_t scales = omitted;
    std::size_t zero_points = omitted;
  };

  /// `name` is "fc1" or "fc2".
  ExpertWeights(NodePlan& node, std::string_view name, const Positions& positions);

  /// In weights, not bytes.
  Shape shape(const Inputs& inputs) const;
  /// Throws unless the weights have that shape, and their bias fits.
  detail::ExpertLayer layer(const Inputs& inputs, const Shape& expected) const;

 private:
  using Parts = std::span<const std::optional<Tensor>>;

  void plan_codes(NodePlan& node);
  Shape unpacked_shape(const Shape& stored) const;
  /// From the weights, scales and zero points.
  detail::ExpertLayer layer_of(Parts parts) const;
  detail::Layout zero_points_layout(const Tensor& zero_points, const Shape& scales) const;

  std::string name_;
  Positions positions_;
  std::optional<CodesInBytes> codes_;
  /// 0 where a column has one scale.
  std::int64_t block_ = 0;
  /// It is set before the first run, since `Inputs` holds only one matrix for an input.
  std::shared_ptr<std::shared_ptr<const kernels::ExpertMatrices>> packed_;
};

}  // namespace tenon::onnx
