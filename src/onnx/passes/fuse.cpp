#include "onnx/passes/fuse.hpp"

#include "onnx/passes/wiring.hpp"

namespace tenon::onnx {

void fuse_nodes(const Graph& graph, Plan& plan) {
  Wiring wiring(graph, plan);
  // The more general come later, since they would take nodes that the others end or begin with.
  for (const auto match : {match_padding, match_activation, match_layer_norm, match_group_norm,
                           match_attention, match_affine, match_batch_norm, match_epilogue}) {
    wiring.rewrite(Wiring::Order::Forward, [&](PlannedNode& planned) {
      const bool is_f32 = wiring.type(output_of(planned)).dtype == DType::F32;
      return is_f32 ? match(wiring, planned) : std::nullopt;
    });
  }
  wiring.rewrite(Wiring::Order::Backward,
                 [&](PlannedNode& last) { return match_chain(wiring, last); });
}

}  // namespace tenon::onnx
