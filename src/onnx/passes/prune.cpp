#include "onnx/passes/prune.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

void prune(PlannedSubgraph& block, std::vector<bool>& is_needed) {
  for (const ValueId output : block.outputs) is_needed[output] = true;
  const auto is_dead = [&](const PlannedNode& planned) {
    return std::ranges::none_of(planned.node->outputs, [&](ValueId output) {
      return output != omitted && is_needed[output];
    });
  };
  for (auto planned = block.nodes.rbegin(); planned != block.nodes.rend(); ++planned) {
    if (is_dead(*planned)) continue;
    for (PlannedSubgraph& body : planned->bodies) prune(body, is_needed);
    for (const ValueId input : planned->node->inputs) {
      if (input != omitted) is_needed[input] = true;
    }
  }
  std::erase_if(block.nodes, is_dead);
}

}  // namespace

void prune_dead_nodes(Plan& plan) {
  std::vector<bool> is_needed(plan.types.size());
  prune(plan.main, is_needed);
}

}  // namespace tenon::onnx
