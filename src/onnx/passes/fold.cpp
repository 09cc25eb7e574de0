#include "onnx/passes/fold.hpp"

#include <algorithm>

namespace tenon::onnx {

void mark_constant_nodes(const Graph& graph, Plan& plan) {
  std::vector<bool> is_constant;
  is_constant.reserve(graph.values.size());
  for (const GraphValue& value : graph.values) is_constant.push_back(value.initializer.has_value());
  for (PlannedNode& planned : plan.nodes) {
    planned.is_folded = std::ranges::all_of(planned.node->inputs, [&](ValueId input) {
      return input == omitted || is_constant[input];
    });
    for (const ValueId output : planned.node->outputs) {
      if (output != omitted) is_constant[output] = planned.is_folded;
    }
  }
}

}  // namespace tenon::onnx
