// The weights of a recurrent layer, as the matrices that its products take.
#pragma once

#include <memory>

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

/// An input of [directions, gates * hidden, features]. If it is constant it is packed, in the dtype
/// that the layer computes in.
class GateWeights {
 public:
  /// Each direction gives one matrix, or two if the last of a GRU's three gates stands apart.
  enum class Cut : std::uint8_t { Whole, LastThirdApart };

  GateWeights(NodePlan& node, std::size_t input, Cut cut = Cut::Whole);

  Shape shape(const Inputs& inputs) const { return inputs.weights(input_).shape; }
  /// Each is [features, gates * hidden], for its own gates. The shape must have been checked.
  std::vector<detail::Weights> matrices(const Inputs& inputs, std::int64_t direction) const;

 private:
  std::size_t input_;
  Cut cut_;
  /// The matrices of each direction, since `Inputs` holds only one for an input. They are set
  /// before the first run.
  std::shared_ptr<std::vector<std::vector<detail::Weights>>> packed_;
};

}  // namespace tenon::onnx
