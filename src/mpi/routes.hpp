// Which tensor goes where, from what each part says about itself.
#pragma once

#include "onnx/partition/label.hpp"

namespace tenon::mpi {

struct Route {
  int from;
  int to;
  /// Its position among the outputs of the part that it comes from.
  std::size_t source;
  /// As the receiver declares it.
  onnx::ValueInfo value;
  /// Set if it is this output of the whole model. Then it goes to rank 0, perhaps from there.
  std::optional<std::size_t> output = {};
};

struct Routes {
  /// Of the whole model.
  std::vector<onnx::ValueInfo> inputs;
  std::vector<onnx::ValueInfo> outputs;
  /// Between two ranks, tensors travel in this order.
  std::vector<Route> all;
};

/// A part's label, inputs and outputs, as a model without weights.
std::string describe_part(const onnx::PartLabel& label, const std::vector<onnx::ValueInfo>& inputs,
                          const std::vector<onnx::ValueInfo>& outputs);

/// Throws unless the descriptions are of one partition, in order, and their wires meet.
Routes find_routes(const std::vector<std::string>& descriptions);

}  // namespace tenon::mpi
