// The activations that a recurrent layer names in its attributes.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

struct GateActivation {
  using Formula = Tensor (*)(const Tensor& x, float alpha, float beta, const Output& out);

  Tensor operator()(const Tensor& x, const Output& out = {}) const {
    return formula(x, alpha, beta, out);
  }

  Formula formula;
  float alpha;
  float beta;
};

/// Those of the first direction, then those of the second. `defaults` serve each direction.
std::vector<GateActivation> read_activations(const NodePlan& node,
                                             std::span<const std::string_view> defaults,
                                             std::size_t directions);

/// Whether each direction has the activations of those names, which take no parameters.
bool are_named(std::span<const GateActivation> activations,
               std::span<const std::string_view> names);

}  // namespace tenon::onnx
