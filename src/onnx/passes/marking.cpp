// The passes that only mark values: as needed, or as constant.
#include <algorithm>

#include "onnx/passes/passes.hpp"

namespace tenon::onnx {
namespace {

void prune(PlannedSubgraph& block, std::vector<bool>& is_needed) {
  for (const ValueId output : block.outputs) is_needed[output] = true;
  const auto is_dead = [&](const PlannedNode& planned) {
    return std::ranges::none_of(without_omitted(planned.node->outputs),
                                [&](ValueId output) { return is_needed[output]; });
  };
  for (auto planned = block.nodes.rbegin(); planned != block.nodes.rend(); ++planned) {
    if (is_dead(*planned)) continue;
    for (PlannedSubgraph& body : planned->bodies) prune(body, is_needed);
    for (const ValueId input : without_omitted(planned->node->inputs)) is_needed[input] = true;
  }
  std::erase_if(block.nodes, is_dead);
}

}  // namespace

void prune_dead_nodes(Plan& plan) {
  std::vector<bool> is_needed(plan.types.size());
  prune(plan.main, is_needed);
}

void mark_constant_nodes(Plan& plan) {
  std::vector<bool> is_constant = plan.is_initialized;
  for_each_planned(plan.main, [&](PlannedNode& planned) {
    planned.is_folded = planned.bodies.empty() && !planned.facts.is_random &&
                        std::ranges::all_of(without_omitted(planned.node->inputs),
                                            [&](ValueId input) { return is_constant[input]; });
    for (const ValueId output : without_omitted(planned.node->outputs))
      is_constant[output] = planned.is_folded;
  });
}

}  // namespace tenon::onnx
