#include "onnx/passes/prune.hpp"

#include <algorithm>

namespace tenon::onnx {

void prune_dead_nodes(const Graph& graph, Plan& plan) {
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId output : graph.outputs) is_needed[output] = true;
  const auto is_dead = [&](const PlannedNode& planned) {
    return std::ranges::none_of(planned.node->outputs, [&](ValueId output) {
      return output != omitted && is_needed[output];
    });
  };
  for (auto planned = plan.nodes.rbegin(); planned != plan.nodes.rend(); ++planned) {
    if (is_dead(*planned)) continue;
    for (const ValueId input : planned->node->inputs) {
      if (input != omitted) is_needed[input] = true;
    }
  }
  std::erase_if(plan.nodes, is_dead);
}

}  // namespace tenon::onnx
