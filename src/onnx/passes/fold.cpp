#include "onnx/passes/fold.hpp"

#include <algorithm>

namespace tenon::onnx {
namespace {

void mark(PlannedSubgraph& block, std::vector<bool>& is_constant) {
  for (PlannedNode& planned : block.nodes) {
    for (PlannedSubgraph& body : planned.bodies) mark(body, is_constant);
    planned.is_folded = planned.bodies.empty() && !planned.facts.is_random &&
                        std::ranges::all_of(planned.node->inputs, [&](ValueId input) {
                          return input == omitted || is_constant[input];
                        });
    for (const ValueId output : planned.node->outputs) {
      if (output != omitted) is_constant[output] = planned.is_folded;
    }
  }
}

}  // namespace

void mark_constant_nodes(Plan& plan) {
  std::vector<bool> is_constant = plan.is_initialized;
  mark(plan.main, is_constant);
}

}  // namespace tenon::onnx
