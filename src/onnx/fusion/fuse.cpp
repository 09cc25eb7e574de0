#include "onnx/fusion/fuse.hpp"

#include <array>

#include "onnx/passes/use_def.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {
namespace {

struct Pass {
  std::optional<Fusion> (*match)(const UseDefIndex&, PlannedNode&);
  /// Of the output of the node that it is offered.
  DTypeSet dtypes;
};

/// A half could not hold the constants that such a pass works out.
constexpr DTypeSet only_f32{DType::F32};
constexpr DTypeSet computed_in_f32 = only_f32 | dtypes::halves;

/// The more general come later, since they would take nodes that the others end or begin with.
constexpr auto passes = std::to_array<Pass>({
    {match_padding, computed_in_f32},
    {match_activation, computed_in_f32},
    {match_layer_norm, computed_in_f32},
    {match_group_norm, only_f32},
    {match_attention, computed_in_f32},
    {match_affine, only_f32},
    {match_batch_norm, only_f32},
    {match_epilogue, computed_in_f32},
});

}  // namespace

void fuse_nodes(const Graph& graph, Plan& plan) {
  UseDefIndex uses(graph, plan);
  fuse_arctangents(uses);
  for (const auto& [match, taken] : passes) {
    uses.rewrite(UseDefIndex::Order::Forward, [&](PlannedNode& planned) {
      const bool suits = taken.contains(uses.type(output_of(planned)).dtype);
      return suits ? match(uses, planned) : std::nullopt;
    });
  }
  uses.rewrite(UseDefIndex::Order::Backward,
               [&](PlannedNode& last) { return match_chain(uses, last); });
}

}  // namespace tenon::onnx
