// The weights of a recurrent layer, as the matrices that its products take.
#pragma once

#include <memory>

#include "onnx/operators/quantized/quantized_factors.hpp"

namespace tenon::onnx {

/// An input of [directions, gates * hidden, features], or of bytes with the last two axes swapped.
/// If it is constant it is packed: floats in the dtype that the layer computes in.
class GateWeights {
 public:
  /// Each direction gives one matrix, or two if the last of a GRU's three gates stands apart.
  enum class Cut : std::uint8_t { Whole, LastThirdApart };

  /// Only bytes have a scale and a zero point.
  GateWeights(NodePlan& node, const FactorInputs& positions, Cut cut = Cut::Whole);

  bool is_quantized() const { return positions_.scale != omitted; }
  Shape shape(const Inputs& inputs) const { return inputs.weights(positions_.values).shape; }
  /// Throws unless they and their parameters suit `sizes`: [directions, gates * hidden, features].
  void check(const Inputs& inputs, std::string_view name, const Shape& sizes) const;

  // For these, the shapes must have been checked.

  /// Each is [features, gates * hidden], for its own gates.
  std::vector<detail::Weights> matrices(const Inputs& inputs, std::int64_t direction) const;
  /// The one matrix of quantized weights, with its parameters.
  Factor factor(const Inputs& inputs, std::int64_t direction) const;
  /// `x * weights + bias`, of which narrow floats keep the precision of their sums.
  Tensor project(const Inputs& inputs, std::int64_t direction, const Tensor& x,
                 const std::optional<Tensor>& bias) const;

 private:
  FactorInputs positions_;
  Cut cut_;
  /// The matrices of each direction, since `Inputs` holds only one for an input. They are set
  /// before the first run.
  std::shared_ptr<std::vector<std::vector<detail::Weights>>> packed_;
};

}  // namespace tenon::onnx
